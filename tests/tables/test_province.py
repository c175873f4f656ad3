from random import Random

import pandas as pd
import pytest

from gnn_tax.api import prepare
from gnn_tax.sources.folder import Folder
from gnn_tax.tables.build import make_tables
from tests.tables.files import save
from tests.tables.province import Clerk, clean_frames


def snapshot(folder):
    return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize("seed", range(4))
def test_a_messy_province_gives_the_features_and_labels_of_its_clean_tables(tmp_path, seed):
    frames = clean_frames(1500, seed)
    Clerk(seed).write_all(frames, tmp_path)
    before = snapshot(tmp_path)

    messy = prepare(Folder(tmp_path, "qichacha")).frame()
    clean = prepare(make_tables(**frames)).frame()

    assert clean["label"].sum() > 30
    assert all(clean[f"f3_{kind}_tax_arrears_total"].any() for kind in ("phone", "email", "address"))
    pd.testing.assert_frame_equal(messy, clean, check_exact=True)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("seed", range(3))
def test_files_of_the_future_change_no_earlier_sample(tmp_path, seed):
    """Firms founded later take the names, former names, old tax numbers and phones of today's debtors."""
    frames, clerk, random = clean_frames(1500, seed), Clerk(seed), Random(seed)
    clerk.write_all(frames, tmp_path)
    arrears = frames["events"].query("kind == 'tax_arrears'")
    debtors = sorted(set(arrears["enterprise_id"]))
    unusual = [[firm[2:17], "-", "2018-05-01", 5] for firm in debtors[::3]]
    unusual += [["-", clerk.names[firm].removesuffix("有限公司"), "2017-05-01", 5] for firm in debtors[1::3]]
    unusual += [[f"old{n}", clerk.names[firm], "2016-05-01", 5] for n, firm in enumerate(debtors[2::3])]
    save(tmp_path / "more.csv", [["纳税人识别号", "纳税人名称", "发布日期", "当期新发生的欠税金额"], *unusual])
    before = prepare(Folder(tmp_path, "qichacha")).frame()

    phones = frames["links"].query("kind == 'phone'")["value"].tolist()
    later = []
    for number, firm in enumerate(debtors):
        name = clerk.names[firm]
        own = [firm[2:17], f"new{number}", f"old{number // 3}"][number % 3]
        names = random.sample([name, clerk.former.get(firm, "-"), name.removesuffix("有限公司"), f"新{name}"], 2)
        later.append([own, random.choice([firm, firm[2:17]]), *names, "2021-07-01", random.choice(phones)])
    save(
        tmp_path / "later.csv", [["统一社会信用代码", "纳税人识别号", "企业名称", "曾用名", "成立日期", "电话"], *later]
    )
    after = prepare(Folder(tmp_path, "qichacha"))

    assert after.inputs.timeline.size == len(frames["enterprises"]) + len(later)
    assert before["label"].sum() > prepare(make_tables(**frames)).frame()["label"].sum() + 20
    pd.testing.assert_frame_equal(after.frame(), before, check_exact=True)
