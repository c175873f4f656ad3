"""Time and peak memory from files to the graph, and the precision of matching by name, on simulated provinces.

    python scripts/benchmark_inputs.py [clean] [export] [hub] [names] [--enterprises 100000 1000000]

Two sizes show how the cost grows. Each figure comes from a process of its own, and leaves out imports.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gnn_tax.console import console
from gnn_tax.graph.timeline import Timeline
from gnn_tax.sources.simulator import Simulated
from gnn_tax.sources.simulator.names import BRAND, GIVEN
from gnn_tax.tables.folder import read_tables
from gnn_tax.tables.schema import Tables
from gnn_tax.tables.write import write_tables

ORDINALS = "一二三四五六七八九"


def write_hub(tables: Tables, folder: Path) -> None:
    """The clean tables, with one more phone that a tenth of the enterprises share."""
    assert tables.links is not None
    ids = tables.enterprises["enterprise_id"].chunk(0)
    rows = np.arange(0, len(ids), 10, dtype=np.int32)
    hub = {"kind": pa.repeat("phone", len(rows)), "value": pa.repeat("13912340987", len(rows))}
    links = [tables.links, pa.table({"enterprise_id": pa.DictionaryArray.from_arrays(rows, ids), **hub})]
    write_tables(replace(tables, links=pa.concat_tables(links, promote_options="default")), folder, "csv")


def write_export(tables: Tables, folder: Path) -> None:
    """A GB18030 registry export, and quarterly notices that repeat two years of debts, a tenth without ids."""
    assert tables.links is not None and tables.events is not None
    enterprises, random = tables.enterprises.to_pandas(date_as_object=False), np.random.default_rng(0)
    links = tables.links.filter(tables.links["valid_to"].is_null())

    def contacts(kind: str) -> pd.Series:
        some = links.filter(pc.equal(links["kind"], kind))
        lists = pa.table({"row": some["enterprise_id"].chunk(0).indices, "value": some["value"]})
        lists = lists.group_by("row").aggregate([("value", "list")])
        return pc.binary_join(lists["value_list"], "；").to_pandas().set_axis(lists["row"].to_numpy())

    phones, doors = contacts("phone"), pd.Series(random.integers(len(enterprises), size=len(enterprises))).astype(str)
    export = {
        "企业名称": enterprises["name"],
        "登记状态": "存续",
        "法定代表人": contacts("legal_person"),
        "注册资本": (enterprises["registered_capital"] / 1e4).astype(str) + "万元人民币",
        "成立日期": enterprises["founded"].astype(str).str.replace("-", "/"),
        "所属城市": enterprises["region"],
        "电话": phones.where(random.random(len(phones)) < 0.8, "+86 " + phones),
        "邮箱": contacts("email"),
        "统一社会信用代码": enterprises["enterprise_id"],
        "企业（机构）类型": enterprises["type"],
        "国标行业门类": enterprises["industry"],
        "注册地址": enterprises["region"] + enterprises["district"] + "和平路" + doors + "号（一层）",
        "经营范围": "一般项目：技术服务、技术开发、技术咨询；日用百货销售；企业管理咨询。",
    }
    text = "企业数据导出\r\n" + pd.DataFrame(export).to_csv(index=False, na_rep="-", lineterminator="\r\n")
    (folder / "导出.csv").write_bytes(text.encode("gb18030"))

    events = tables.events.filter(pc.equal(tables.events["kind"], "tax_arrears"))
    debts = enterprises.iloc[events["enterprise_id"].chunk(0).indices.to_numpy()][["name", "enterprise_id"]]
    debts = debts.set_axis(["纳税人名称", "纳税人识别号"], axis=1).assign(欠税余额=events["amount"].to_numpy().round(2))
    debts.loc[random.random(len(debts)) < 0.1, "纳税人识别号"] = "-"
    quarters = pd.DatetimeIndex(events["date"].to_numpy()).to_period("Q")
    for quarter in quarters.unique():
        notice = debts.assign(当前新发生的欠税金额=debts["欠税余额"] * (quarters == quarter))
        notice = notice[(quarters <= quarter) & (quarters > quarter - 8)].assign(发布日期=quarter.end_time.date())
        notice.to_csv(folder / f"欠税公告{quarter}.csv", index=False, encoding="gb18030")


def alter_name(name: str, city: str, random: Random) -> tuple[str, str]:
    """One of a clerk's changes, each as likely as the next. Typos fall anywhere, the brand included."""
    at = random.randrange(len(name) - 1)
    changes = {
        "space or punctuation": name[:at] + random.choice(" \u3000·") + name[at:],
        "long legal form": name.replace("有限公司", "有限责任公司"),
        "no legal form": name.removesuffix("有限公司"),
        "市 added or dropped": name.replace(city, city[:-1] if city.endswith("市") else f"{city}市", 1),
        "branch in digits": name.replace("第一", "第1").replace("第二", "第2").replace("第三", "第3"),
        "city dropped": name.removeprefix(city),
        "wrong character": name[:at] + random.choice(GIVEN) + name[at + 1 :],
        "missing character": name[:at] + name[at + 1 :],
        "characters swapped": name[:at] + name[at + 1] + name[at] + name[at + 2 :],
    }
    return random.choice([(how, written) for how, written in changes.items() if written != name])


def write_names(tables: Tables, folder: Path) -> None:
    """One id-less event for every 20 enterprises. A quarter are of enterprises that the register lacks."""
    random, count = Random(0), tables.enterprises.num_rows // 20
    ids, names, cities = (tables.enterprises[key].to_pylist() for key in ("enterprise_id", "name", "region"))
    parents = range(0, len(ids) - 3, 40)
    for parent in parents:
        for n in (1, 2, 3):
            names[parent + n], cities[parent + n] = f"{names[parent]}第{ORDINALS[n - 1]}分公司", cities[parent]
    taken, removed, queries = set(names), set(), []
    for row in random.sample(range(len(ids)), count):
        name, city, draw = names[row], cities[row], random.random()
        if draw < 0.75:
            how, written = alter_name(name, city, random)
            queries.append((written, how, ids[row]))
        elif draw < 0.85:
            removed.add(row)
            queries.append((alter_name(name, city, random)[1], "absent enterprise", "nobody"))
        elif draw < 0.92:
            branch = f"{names[random.choice(parents)]}第{random.choice(ORDINALS[3:])}分公司"
            queries.append((branch, "absent branch", "nobody"))
        elif (alike := city + random.choice(BRAND) + name[len(city) + 1 :]) not in taken:
            queries.append((alike, "absent look-alike", "nobody"))
    register = pd.DataFrame({"enterprise_id": ids, "name": names}).drop(index=list(removed))
    register.to_csv(folder / "enterprises.csv", index=False)
    events = pd.DataFrame(queries, columns=["name", "change", "truth"]).assign(kind="tax_arrears", date="2021-01-01")
    events.to_csv(folder / "events.csv", index=False)


WRITERS: dict[str, Callable[[Tables, Path], None]] = {
    "clean": lambda tables, folder: write_tables(tables, folder, "csv"),
    "export": write_export,
    "hub": write_hub,
    "names": write_names,
}


def write(folders: dict[str, Path], size: int) -> None:
    tables = Simulated(enterprises=size).load()
    for part, folder in folders.items():
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            (draft := Path(scratch) / part).mkdir()
            WRITERS[part](tables, draft)
            draft.rename(folder)


def measure(part: str, folder: Path) -> str:
    console.quiet = True
    start = time.perf_counter()
    tables = read_tables(folder, "qichacha" if part == "export" else None, max_unknown=1)
    read, read_peak = time.perf_counter() - start, peak_gb()
    size = sum(file.stat().st_size for file in folder.iterdir()) / 1e6
    line = f"{size:4.0f} MB   tables {read:5.2f} s {read_peak:4.2f} GB"
    if part == "names":
        return line + matching(tables, folder)
    Timeline.from_tables(tables)
    return f"{line}   graph {time.perf_counter() - start:5.2f} s {peak_gb():4.2f} GB"


def peak_gb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def matching(tables: Tables, folder: Path) -> str:
    assert tables.events is not None
    asked, merged = pd.read_csv(folder / "events.csv"), tables.events.to_pandas()
    right = merged["enterprise_id"].astype(str) == merged["truth"]
    counts = {"names": asked["change"], "right": merged["change"][right], "wrong": merged["change"][~right]}
    table = pd.DataFrame({key: some.value_counts() for key, some in counts.items()}).fillna(0).astype(int)
    recall = right.sum() / (asked["truth"] != "nobody").sum()
    return f"   precision {right.mean():.2%}   recall {recall:.1%}\n{table}"


def run_in_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(WRITERS)}; all by default")
    parser.add_argument("--enterprises", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--folder", type=Path, help="keep the input files here, and use them again")
    parser.add_argument("--write-only", action="store_true", help="write the input files and measure nothing")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(WRITERS):
        parser.error(f"unknown part: {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory() as scratch:
        (root := options.folder or Path(scratch)).mkdir(parents=True, exist_ok=True)
        for size in options.enterprises:
            folders = {part: root / f"{part}-{size}" for part in options.parts or WRITERS}
            if lacking := {part: folder for part, folder in folders.items() if not folder.exists()}:
                run_in_process(write, lacking, size)
            for part, folder in () if options.write_only else folders.items():
                print(
                    f"{part:6} {size:>10,} simulated enterprises  {run_in_process(measure, part, folder)}", flush=True
                )


if __name__ == "__main__":
    main()
