"""A simulated province twice over: as clean tables, and as a reseller, a tax office and Excel would leave it."""

from datetime import date
from random import Random

import pandas as pd

from gnn_tax.sources.simulator import Simulated
from tests.tables.files import save

FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
NOTHING = ["", "-", "无", "暂无", "N/A"]
REGISTRY_HEADERS = [
    ["统一社会信用代码", "统一信用代码", "纳税人识别号"],
    ["企业名称", "公司名称"],
    ["曾用名"],
    ["成立日期"],
    ["注销日期"],
    ["所属城市"],
    ["注册资本"],
    ["国标行业门类", "所属行业"],
    ["企业(机构)类型", "企业（机构）类型", "公司类型"],
    ["法定代表人"],
    ["电话", "联系电话 ", "有效手机号"],
    ["更多电话", "其他电话"],
    ["邮箱", " 更多邮箱"],
    ["注册地址", "企业地址", "地址"],
    ["登记状态", "经营状态"],
    ["经营范围"],
]


def clean_frames(size, seed):
    """What an export can tell: today's contacts without dates, and arrears as of the notice that first has them."""
    tables = Simulated(enterprises=size, seed=seed).load().present()
    frames = {name: pd.DataFrame(table.to_pydict()) for name, table in tables.items()}
    firms = frames["enterprises"].drop(columns="district").rename(columns={"type": "enterprise_type"})
    links = frames["links"][frames["links"]["valid_to"].isna()][["enterprise_id", "kind", "value"]]
    doors = [f"和平路{number % (size // 2)}-1号" for number in range(size)]
    links = pd.concat([links, firms[["enterprise_id"]].assign(kind="address", value=doors)])
    events = frames["events"].assign(amount=frames["events"]["amount"].round(2))
    quarter_end = (pd.to_datetime(events["date"]) + pd.offsets.QuarterEnd(0)).dt.date
    events["date"] = events["date"].where(events["kind"] != "tax_arrears", quarter_end)
    return frames | {"enterprises": firms, "links": links, "events": events}


class Clerk(Random):
    """Writes the messy files. Whatever it chooses, a careful reader could recover the clean value."""

    def write_all(self, frames, folder):
        firms, events = frames["enterprises"], frames["events"]
        self.names = dict(zip(firms["enterprise_id"], firms["name"], strict=True))
        self.former = {firm: f"老{name}" for firm, name in self.names.items() if self.random() < 0.2}
        self.write_registry(firms, frames["links"], folder)
        self.write_notices(events[events["kind"] == "tax_arrears"], folder / "欠税公告")
        others = {"events": events[events["kind"] != "tax_arrears"], **{k: frames[k] for k in ("macro", "relations")}}
        for name, frame in others.items():
            body = [["" if pd.isna(cell) else str(cell) for cell in row] for row in frame.itertuples(index=False)]
            self.save(folder / name, [column.upper().replace("_", " ") for column in frame], body)

    def save(self, stem, header, body):
        order = self.sample(range(len(header)), len(header))
        body = [[row[n] for n in order] for row in self.sample(body, len(body))]
        body.insert(self.randrange(len(body) + 1), [])
        table = [*[["数据导出"], ["仅供参考", "2021"]][: self.randrange(3)], [header[n] for n in order], *body]
        suffix = self.choice([".csv", ".csv", ".tsv", ".xlsx"])
        encoding = self.choice(["utf-8", "utf-8-sig", "utf-16", "gb18030"])
        separator = "\t" if suffix == ".tsv" else self.choice(",;")
        save(stem.with_suffix(suffix), table, encoding, separator, self.choice(["\n", "\r\n"]))

    def write_registry(self, firms, links, folder):
        contacts = links.groupby(["enterprise_id", "kind"])["value"].agg(list).to_dict()
        body = []
        for firm in firms.itertuples():
            body.append(self.registry_row(firm, contacts))
            if self.random() < 0.05:
                again = self.registry_row(firm, contacts)
                body.append([self.choice([again[0], "-"]), *again[1:]])
        self.shuffle(body)
        for number in range(2):
            self.save(folder / f"导出{number}", [self.choice(some) for some in REGISTRY_HEADERS], body[number::2])

    def registry_row(self, firm, contacts):
        def own(kind):
            return contacts.get((firm.enterprise_id, kind), [])

        phones = [*map(self.phone, own("phone")), self.choice([*NOTHING, "138****8000", "00000000", "13800000000"])]
        emails = [self.choice([email, f" {email.upper()} "]) for email in own("email")] + [self.choice(NOTHING)]
        capital = firm.registered_capital
        return [
            firm.enterprise_id + self.choice(["", "\t"]),
            firm.name,
            self.former.get(firm.enterprise_id, "-"),
            self.date(firm.founded),
            self.date(firm.closed) if firm.closed else self.choice(NOTHING),
            firm.region,
            self.choice([self.number(capital), f"{capital / 1e4:.2f}万元人民币", f"{capital / 1e4:.0f}万"]),
            firm.industry,
            firm.enterprise_type,
            "、".join(own("legal_person")) or "-",
            phones[0],
            self.choice("；;,").join(phones[1:]),
            self.choice("；;,").join(emails),
            self.choice([str, lambda door: door.translate(FULL_WIDTH).replace("路", "路 ")])(own("address")[0]),
            "注销" if firm.closed else "存续",
            '销售："五金", 建材；\n咨询',
        ]

    def write_notices(self, arrears, folder):
        owed, stated = {}, self.random() < 0.5
        for day in pd.date_range(arrears["date"].min(), arrears["date"].max(), freq="QE").date:
            new = {
                (e.enterprise_id, self.choice("甲乙")): e.amount for e in arrears[arrears["date"] == day].itertuples()
            }
            for debt in {*owed, *new}:
                owed[debt] = round(owed.get(debt, 0) + new.get(debt, 0), 2)
            body = [
                [*self.taxpayer(firm), tax, self.date(day), self.number(balance), self.number(new.get((firm, tax), 0))]
                for (firm, tax), balance in sorted(owed.items())
            ]
            body.append(["外省某某商贸有限公司", "91110000MA00000001", "甲", self.date(day), "1.00", "1.00"])
            header = [
                "纳税人名称",
                "纳税人识别号",
                "欠税税种",
                "发布日期",
                "欠税余额（元）",
                "当前新发生的欠税金额（元）",
            ]
            self.save(folder / str(day), header[: 5 + stated], body)
            for debt in sorted(owed):  # Some debts are partly paid.
                owed[debt] = owed[debt] if stated and self.random() < 0.7 else round(owed[debt] / (1 + stated), 2)

    def taxpayer(self, firm):
        name = self.names[firm]
        if self.random() < 0.6:
            return name, self.choice([firm, firm.lower()])
        spellings = [name.replace("有限公司", "有限责任公司"), f"{name[:3]} {name[3:]}", self.former.get(firm, name)]
        return self.choice(spellings), self.choice([*NOTHING, f"{firm[:4]}******{firm[-4:]}"])

    def date(self, day):
        spellings = [f"{day}", f"{day.year}/{day.month}/{day.day}", f"{day:%Y%m%d}", f"{day} 08:30:00"]
        spellings += [f"{day.year}年{day.month}月{day.day}日", str((day - date(1899, 12, 30)).days)]
        return self.choice(spellings + [f"{day:%d.%m.%Y}"] * (day.day > 12))

    def number(self, value):
        plain = f"{value:.2f}"
        return self.choice([plain, f"{value:,.2f}", plain.replace(".", ","), plain.translate(FULL_WIDTH)])

    def phone(self, n):
        return self.choice([n, f"+86 {n[:3]}-{n[3:7]}-{n[7:]}", f"{n}.0", n.translate(FULL_WIDTH), f"0086{n}"])
