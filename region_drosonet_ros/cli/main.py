"""Parses the command line, and turns errors and signals into exit codes."""

import argparse
import io
import os
import resource
import signal
import sys
import warnings
from pathlib import Path

from region_drosonet_ros.cli import edit, evaluate, info, localize, play, train, vpr_node
from region_drosonet_ros.errors import VprError
from region_drosonet_ros.signals import ending_signals

_COMMANDS = {
    command.__name__.rpartition('.')[2]: command
    for command in (train, edit, localize, evaluate, info, play, vpr_node)
}
_ROS_MODULES = ('rclpy', 'std_srvs')
# Bytes of address space that the libraries reserve, and that each worker thread does.
_LIBRARIES_SPACE, _THREAD_SPACE = 550e6, 90e6
# How OpenCV, onnxruntime and Python's threads say that they got no memory.
_NO_MEMORY = 'bad_alloc', 'Insufficient memory', 'Failed to allocate', "can't start new thread"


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
    for number in ending_signals():
        signal.signal(number, signal.default_int_handler)
    try:
        _check_address_space()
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
    except Exception as error:
        if not isinstance(error, MemoryError) and not any(s in str(error) for s in _NO_MEMORY):
            raise
        return _fail('Out of memory. Use fewer places, or raise `ulimit -v` if it is set.')
    return 0


def script() -> int:
    """The entry point of `ros2 run`, which has one executable for each command."""
    return main([Path(sys.argv[0]).name, *sys.argv[1:]])


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog='region-drosonet', description='Visual place recognition for ROS 2.'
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


def _check_address_space() -> None:
    """With too little, OpenBLAS waits for ever and other libraries abort."""
    from region_drosonet_ros.work import WORKERS

    limit, needed = (
        resource.getrlimit(resource.RLIMIT_AS)[0],
        _LIBRARIES_SPACE + WORKERS * _THREAD_SPACE,
    )
    if 0 <= limit < needed:
        raise VprError(
            f'`ulimit -v` allows {limit / 1e6:.0f} MB of address space. The libraries use far less '
            f'memory, but reserve {needed / 1e6:.0f} MB: raise the limit.'
        )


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
