"""The entry point. It imports next to nothing until Ctrl-C is taken care of."""

import _thread
import signal
import sys

INTERRUPTED = 130
_AGAIN_SECONDS = 0.01


def main() -> None:
    """Run the `hoplab` program. Ctrl-C at any moment ends it quietly, with exit code 130."""
    pressed = False

    def interrupt(*_: object) -> None:
        nonlocal pressed
        pressed = True
        raise KeyboardInterrupt

    usual_handler, usual_hook = signal.getsignal(signal.SIGINT), sys.unraisablehook

    def unraisable(problem: "sys.UnraisableHookArgs") -> None:
        """Python drops what a destructor or a callback from C raises, so Ctrl-C is repeated."""
        if isinstance(problem.exc_value, KeyboardInterrupt):
            from threading import Timer

            Timer(_AGAIN_SECONDS, _thread.interrupt_main).start()
        else:
            usual_hook(problem)

    try:
        sys.unraisablehook = unraisable
        if usual_handler is signal.default_int_handler:
            signal.signal(signal.SIGINT, interrupt)
        if sys.platform != "win32":  # scripts/hoplab holds it back while Python starts
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        from hoplab.cli.program import run

        run()
    except (KeyboardInterrupt, Exception) as error:
        # An interrupted import may end in any error: NumPy's does in an ImportError.
        if pressed or isinstance(error, KeyboardInterrupt):
            sys.exit(INTERRUPTED)
        raise
    finally:
        sys.unraisablehook = usual_hook
        signal.signal(signal.SIGINT, usual_handler)
