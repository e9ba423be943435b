import sys

from trickgym_app.cli import main

sys.exit(main())
