import sys

from region_drosonet_ros.cli.main import main

sys.exit(main())
