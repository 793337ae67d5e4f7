"""The base of every group of settings."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator


def _ordered(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] > pair[1]:
        raise ValueError("give the smaller value first")
    return pair


Point = tuple[float, float, float]
Delay = Annotated[float, Field(ge=0, le=0.1)]
DelayRange = Annotated[tuple[Delay, Delay], AfterValidator(_ordered)]


class Section(BaseModel):
    """A group of settings that refuses unknown keys and non-finite numbers."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_yes_as_number(cls, value: Any, info: Any) -> Any:
        values = value if isinstance(value, list) else [value]
        is_switch = cls.model_fields[info.field_name].annotation is bool
        if not is_switch and any(isinstance(item, bool) for item in values):
            raise ValueError("this key takes no yes-or-no value")
        return value
