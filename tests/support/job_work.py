"""Work functions for the tests of background jobs."""


def sleep_until_cancelled(progress):
    """Report the stage "Counting" at 1 of 4, then sleep until the job is cancelled."""
    progress.report_stage("Counting", 1, 4)
    progress.sleep_unless_cancelled(60)


def create_failing_work(error):
    """Return a work function that raises `error`."""

    def raise_error(_):
        raise error

    return raise_error
