"""How the job tells whoever is watching where it is."""


class Progress:
    """Ignores everything; a front end overrides what it shows."""

    def stage_started(self, name: str) -> None:
        pass

    def advanced(self, fraction: float) -> None:
        """The current stage has done this share of its work."""

    def stage_finished(self, name: str, seconds: float, rows: int, reused: bool) -> None:
        pass

    def note(self, message: str) -> None:
        pass
