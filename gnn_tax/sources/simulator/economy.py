"""The province's places, industries and regional economy. Every place is invented."""

from typing import NamedTuple

import numpy as np

from gnn_tax.sources.simulator.clock import FIRST_YEAR, LAST_YEAR


class Industry(NamedTuple):
    """One of the province's industries.

    Args:
        name: As the register spells it.
        share: Its share of the enterprises.
        risk: What it adds to the log-odds of arrears.
        cycle: Its sensitivity to regional growth.
        size: The log of its typical capital, against the average.
        trades: Four-character words for company names, parted by spaces.
    """

    name: str
    share: float
    risk: float
    cycle: float
    size: float
    trades: str


class Form(NamedTuple):
    """A legal form.

    Args:
        name: As the register spells it.
        share: Its share of the enterprises.
        risk: What it adds to the log-odds of arrears.
        size: The log of its typical capital, against the average.
        suffix: How the names of such enterprises end.
    """

    name: str
    share: float
    risk: float
    size: float
    suffix: str


INDUSTRIES = (
    Industry("批发和零售业", 0.30, -0.1, 1.0, -0.3, "商贸发展 五金建材 汽车销售 粮油经销 医药连锁 电子商务"),
    Industry("农、林、牧、渔业", 0.12, -0.9, 0.4, 0.1, "农业发展 水稻种植 畜牧养殖 农机服务"),
    Industry("租赁和商务服务业", 0.12, -0.2, 0.9, -0.1, "企业管理 劳务派遣 广告传媒 设备租赁"),
    Industry("制造业", 0.09, 0.4, 1.3, 0.4, "机械制造 食品加工 木业制品 电气设备"),
    Industry("建筑业", 0.09, 0.7, 1.6, 0.9, "建筑工程 装饰工程 市政工程"),
    Industry("科学研究和技术服务业", 0.06, -0.4, 0.6, 0.2, "生物科技 环保科技 检测技术"),
    Industry("信息传输、软件和信息技术服务业", 0.05, -0.5, 0.5, 0.0, "网络科技 软件开发"),
    Industry("交通运输、仓储和邮政业", 0.04, 0.2, 1.2, 0.0, "物流运输 仓储服务"),
    Industry("房地产业", 0.035, 1.3, 1.8, 1.2, "置业开发 物业管理"),
    Industry("居民服务、修理和其他服务业", 0.03, -0.3, 0.8, -0.8, "家政服务 汽车维修"),
    Industry("文化、体育和娱乐业", 0.025, -0.2, 1.3, -0.4, "文化传播 体育健身"),
    Industry("住宿和餐饮业", 0.02, 0.1, 1.8, -0.6, "餐饮管理 酒店管理"),
    Industry("电力、热力、燃气及水生产和供应业", 0.008, 0.5, 0.4, 1.6, "热力供应 风力发电"),
    Industry("金融业", 0.007, -0.3, 0.8, 2.0, "融资担保 小额贷款"),
    Industry("采矿业", 0.005, 1.1, 1.8, 1.3, "煤炭开采 砂石矿业"),
)
FORMS = (
    Form("有限责任公司", 0.47, 0.1, 0.3, "有限公司"),
    Form("一人有限责任公司", 0.33, 0.2, -0.2, "有限公司"),
    Form("个人独资企业", 0.12, -0.3, -1.3, "中心"),
    Form("专业合作社", 0.05, -0.8, 0.0, "专业合作社"),
    Form("合伙企业", 0.015, -0.2, 0.0, "合伙企业"),
    Form("股份有限公司", 0.015, -0.1, 2.0, "股份有限公司"),
)
CITIES = [f"{stem}市" for stem in "松澜 雁泽 鹤汀 柞岭 乌榆 霜河 桦屿 鹿原 苇港 岚峰 沐江 白杉 朔湖".split()]  # noqa: SIM905
WARDS = ("城东区", "城西区", "城南区", "城北区", "新港区", "青禾县", "石桥县", "柳湾县", "望岭县", "双泉县")
DISTRICTS = [city + ward for city in CITIES for ward in WARDS]

USUAL_GROWTH = 5.0
# Per cent, from FIRST_YEAR to LAST_YEAR: a slowing economy, the slump of 2020 and the rebound.
PROVINCE_GROWTH = np.array([7.5, 5.5, 5.5, 5.0, 6.0, 4.5, 4.0, 1.0, 6.0])


class Economy(NamedTuple):
    """The regions of one province.

    Args:
        district_share: Each district's share of the enterprises, `[num_districts]`.
        district_risk: How strictly its tax office collects, in log-odds, `[num_districts]`.
        indicators: The columns of `macro`, each `[num_years, num_cities]`.
    """

    district_share: np.ndarray
    district_risk: np.ndarray
    indicators: dict[str, np.ndarray]


def draw_economy(rng: np.random.Generator) -> Economy:
    """Draw the districts' risks and the cities' indicators from `rng`."""
    shape = (LAST_YEAR - FIRST_YEAR + 1, len(CITIES))
    swing = rng.normal(0, 1.5, shape)
    for year in range(1, shape[0]):
        swing[year] = 0.7 * swing[year - 1] + 0.7 * swing[year]
    growth = (PROVINCE_GROWTH[:, None] + swing).round(1)
    level = rng.lognormal(10.4, 0.3, shape[1]) * np.cumprod(1 + growth / 100, axis=0)
    jobless = rng.normal(4.0, 0.3, shape[1]) - 0.08 * (growth - USUAL_GROWTH) + rng.normal(0, 0.1, shape)
    # Cities, and the districts within each, follow the rank-size rule.
    share = np.outer(1 / np.arange(1, shape[1] + 1), 1 / np.sqrt(np.arange(1, len(WARDS) + 1))).ravel()
    return Economy(
        district_share=share / share.sum(),
        district_risk=rng.normal(0, 0.3, len(DISTRICTS)),
        indicators={
            "gdp_growth": growth,
            "gdp_per_capita": level.round(),
            "unemployment_rate": jobless.round(2),
            "fiscal_revenue_growth": (1.5 * growth - 4 + rng.normal(0, 3, shape)).round(1),
        },
    )


def column(rows: tuple[NamedTuple, ...], field: str) -> np.ndarray:
    """The `field` of each of `rows`, as float32."""
    return np.array([getattr(row, field) for row in rows], np.float32)
