"""Parses the command line, and turns errors and signals into exit codes."""

import argparse
import io
import os
import signal
import sys
import warnings
from pathlib import Path

from region_drosonet_ros.cli import edit, evaluate, info, localize, play, train, vpr_node
from region_drosonet_ros.errors import VprError

_COMMANDS = {
    command.__name__.rpartition('.')[2]: command
    for command in (train, edit, localize, evaluate, info, play, vpr_node)
}
_ROS_MODULES = ('rclpy', 'cv_bridge', 'std_srvs')


def main(argv: list[str] | None = None) -> int:
    arguments = _parse(sys.argv[1:] if argv is None else argv)
    # Before NumPy and OpenCV load. Work is spread by frame and by unit, not inside these.
    os.environ.setdefault('OPENBLAS_NUM_THREADS', '1')
    os.environ.setdefault('OPENCV_FOR_THREADS_NUM', '1')
    os.environ.setdefault('OPENCV_LOG_LEVEL', 'SILENT')
    os.environ.setdefault('OPENCV_FFMPEG_LOGLEVEL', '-8')
    warnings.filterwarnings('ignore', module='PIL')  # Our own size limit is stricter.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors='backslashreplace')
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        arguments.run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except ModuleNotFoundError as error:
        return _fail(_missing_module((error.name or '').partition('.')[0]))
    except OSError as error:
        return _fail(f'{error.filename}: {error.strerror}' if error.filename else str(error))
    except VprError as error:
        return _fail(str(error))
    return 0


def script() -> int:
    """The entry point of `ros2 run`, which has one executable for each command."""
    return main([Path(sys.argv[0]).name, *sys.argv[1:]])


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog='region_drosonet_ros', description='Visual place recognition for ROS 2.'
    )
    commands = parser.add_subparsers(required=True, metavar='COMMAND')
    for name, command in _COMMANDS.items():
        summary, _, examples = (command.__doc__ or '').partition('\n\n')
        subparser = commands.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=examples,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run)
    split = argv.index('--ros-args') if '--ros-args' in argv else len(argv)
    return parser.parse_args(argv[:split], argparse.Namespace(ros_arguments=argv[split:]))


def _missing_module(name: str) -> str:
    if name in _ROS_MODULES or name.endswith('_msgs'):
        return (
            f'This command needs the ROS 2 package {name}. Source your ROS setup file; if it is '
            f'still missing: sudo apt install ros-$ROS_DISTRO-{name.replace("_", "-")}'
        )
    package = {'cv2': 'opencv-python-headless', 'PIL': 'pillow'}.get(name, name)
    # A newer NumPy than the distribution's would break its compiled packages.
    numpy_1 = getattr(sys.modules.get('numpy'), '__version__', '').startswith('1.')
    pin = ' "numpy<2"' if numpy_1 else ''
    return f'This command needs {package}. Install it with:\n  pip install{pin} {package}'


def _fail(message: str) -> int:
    print(f'error: {message}', file=sys.stderr)
    return 1
