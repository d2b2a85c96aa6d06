"""`python -m auditor` is `repro-audit`."""

import sys

from auditor.cli import main

sys.exit(main())
