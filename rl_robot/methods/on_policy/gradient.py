"""REINFORCE (Williams, 1992) and A2C (Mnih and others, 2016), which differ in `trace_decay`."""

from rl_robot.methods.on_policy.method import Evidence, OnPolicy


class PolicyGradient(OnPolicy):
    def improve(self, evidence: Evidence) -> None:
        self.optimiser.descend(-self.objective(evidence))
