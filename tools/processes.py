"""Running the product's commands as real processes, with DDS kept on this machine."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent


def stay_on_loopback() -> None:
    """For this process and those that it starts. Call it before rclpy.init."""
    os.environ['ROS_AUTOMATIC_DISCOVERY_RANGE'] = 'LOCALHOST'
    os.environ['ROS_DOMAIN_ID'] = str(1 + os.getpid() % 100)
    os.environ.pop('ROS_STATIC_PEERS', None)
    os.environ.pop('ROS_DISCOVERY_SERVER', None)
    if os.environ.get('ROS_DISTRO') == 'humble':
        os.environ['ROS_LOCALHOST_ONLY'] = '1'


def loopback_profile(folder: Path) -> dict[str, str]:
    """Variables that apply the shipped Fast DDS profile, with its UDP held to loopback."""
    udp = '<type>UDPv4</type>'
    loopback = '<interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>'
    profile = folder / 'large_images.xml'
    profile.write_text((ROOT / 'config' / profile.name).read_text().replace(udp, udp + loopback))
    return {f'{name}_DEFAULT_PROFILES_FILE': str(profile) for name in ('FASTDDS', 'FASTRTPS')}


def command(*arguments: object) -> list[str]:
    return [sys.executable, '-m', 'region_drosonet_ros', *map(str, arguments)]


def node_command(*ros_arguments: str, **parameters: object) -> list[str]:
    settings = (part for name, value in parameters.items() for part in ('-p', f'{name}:={value}'))
    return command('vpr_node', '--ros-args', *ros_arguments, *settings)


@contextmanager
def running(arguments: list[str], **options: Any) -> Iterator['subprocess.Popen[Any]']:
    process = subprocess.Popen(arguments, cwd=ROOT, **options)
    try:
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        try:
            process.wait(10)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
