"""`python -m gnn_tax` is `gnn-tax`."""

import sys

from gnn_tax.commands.main import main

if __name__ == "__main__":
    sys.exit(main())
