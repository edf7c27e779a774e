"""What an iterative search says of its rounds, on standard error."""

from hmmhive.cli import common
from hmmhive.engine.iteration import Round
from hmmhive.output.tables import one_line


class RoundNews:
    """`title` is for the progress bar."""

    def __init__(self) -> None:
        self.title = "Round 1"
        self._ended = self._converged = 0

    def start(self, number: int) -> None:
        self.title = f"Round {number}"

    def tell(self, found: Round) -> None:
        if found.result.error:
            return
        name, included = one_line(found.query.name), found.result.statistics.included
        lost = f", {len(found.lost):,} lost" if found.lost else ""
        common.say(
            f"{name}, round {found.number}: {included:,} included, {len(found.gained):,} new{lost}"
        )
        rounds = f"{found.number} round{'s' * (found.number > 1)}"
        if found.converged:
            common.say(f"{name} converged after {rounds}.")
        elif found.last:
            common.say(f"{name} did not converge in {rounds}. Raise --iterations to go on.")
        self._ended += found.last
        self._converged += found.converged

    def sum_up(self) -> None:
        if self._ended > 1:
            common.say(f"{self._converged:,} of {self._ended:,} queries converged.")
