"""Write SMEsD as tables with one more attribute, each firm's own number of listed persons. It needs no neighbour.

python scripts/smesd_persons.py data/smesd data/smesd_persons
gnn-tax train model=lightgbm data=tables data.path=data/smesd_persons task.as_of=2021-12-01
"""

import argparse
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from gnn_tax.sources.smesd import Smesd
from gnn_tax.tables.write import write_tables


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("smesd")
    parser.add_argument("out")
    options = parser.parse_args()
    tables = Smesd(options.smesd).load()
    assert tables.links is not None
    owners = tables.links.filter(pc.field("kind") == "person")["enterprise_id"].combine_chunks().indices
    persons = np.bincount(owners, minlength=len(tables.enterprises)).astype(float)
    write_tables(replace(tables, enterprises=tables.enterprises.append_column("persons", [persons])), options.out)


if __name__ == "__main__":
    main()
