"""The backward pass of iLQR, for costs that are sums of squares."""

from rl_robot.core.arrays import Array
from rl_robot.core.compiled import kernel


@kernel
def solve_gains(
    linearised: Array,
    value: Array,
    damping: float,
    gains: Array,
    curvatures: Array,
    product: Array,
    quadratic: Array,
) -> None:
    """Write the best action change for each step, as gains @ (state change, 1).

    With z = (action change, state change, 1), `linearised[t] @ z` stacks the next state's change,
    a 1, and the residuals. `value` is the final cost as a quadratic form in (state change, 1), and
    ends as the first step's. `curvatures` gets each step's quadratic form in the actions alone.
    `product` and `quadratic` are scratch, (states + 1, z) and (z, z).
    """
    actions, states, size = gains.shape[1], len(value), len(quadratic)
    for step in range(len(gains) - 1, -1, -1):
        rows = linearised[step]
        for row in range(states):
            for column in range(size):
                product[row, column] = 0.0
            for inner in range(states):
                weight = value[row, inner]
                for column in range(size):
                    product[row, column] += weight * rows[inner, column]
        for row in range(size):
            for column in range(size):
                quadratic[row, column] = 0.0
            for inner in range(len(rows)):
                weight = rows[inner, row]
                if weight != 0.0:
                    other = product[inner] if inner < states else rows[inner]
                    for column in range(size):
                        quadratic[row, column] += weight * other[column]
        for row in range(actions):
            for column in range(actions):
                curvatures[step, row, column] = quadratic[row, column]
        # Eliminating the actions leaves the gains in their rows, and the value in the others.
        for pivot in range(actions):
            quadratic[pivot, pivot] += damping
            inverse = 1 / quadratic[pivot, pivot]
            for column in range(size):
                quadratic[pivot, column] *= inverse
            for row in range(size):
                weight = quadratic[row, pivot]
                if row != pivot:
                    for column in range(size):
                        quadratic[row, column] -= weight * quadratic[pivot, column]
        for column in range(states):
            for row in range(actions):
                gains[step, row, column] = -quadratic[row, actions + column]
            for row in range(states):
                upper = quadratic[actions + row, actions + column]
                value[row, column] = (upper + quadratic[actions + column, actions + row]) / 2
