import sys
from glob import glob

from setuptools import find_packages, setup

NAME = 'region_drosonet_ros'
COMMANDS = ('train', 'edit', 'localize', 'evaluate', 'info', 'play', 'vpr_node')
# colcon keeps its scripts in the package's own folder. A wheel's land on the PATH, where `info`
# and `play` would hide other programs.
if {'bdist_wheel', 'editable_wheel', 'dist_info'} & set(sys.argv):
    SCRIPTS = [f'region-drosonet = {NAME}.cli.main:main']
else:
    SCRIPTS = [f'{name} = {NAME}.cli.main:script' for name in COMMANDS]

setup(
    name=NAME,
    version='0.1.0',
    description='Fast visual place recognition for ROS 2 with RegionDrosoNet.',
    license='Apache-2.0',
    python_requires='>=3.10',
    packages=find_packages(include=[NAME, f'{NAME}.*']),
    package_data={NAME: ['py.typed']},
    data_files=[
        ('share/ament_index/resource_index/packages', [f'resource/{NAME}']),
        (f'share/{NAME}', ['package.xml']),
        (f'share/{NAME}/launch', glob('launch/*.launch.py')),
        (f'share/{NAME}/config', glob('config/*')),
        (f'share/{NAME}/examples', glob('examples/*.py')),
        (f'share/{NAME}/models', glob('models/demo_route.onnx')),
    ],
    install_requires=[
        'backports.zstd; python_version < "3.14"',
        'matplotlib',
        'mcap',
        'numpy',
        'onnx',
        'onnxruntime',
        'opencv-python-headless',
        'pillow',
        'pymap3d',
        'rosbags>=0.11.7',
        'ruamel.yaml',
        'tqdm',
    ],
    extras_require={'test': ['pytest']},
    entry_points={'console_scripts': SCRIPTS},
)
