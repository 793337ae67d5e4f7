import sys

from rl_robot.cli.main import main

sys.exit(main())
