"""Invented names, codes and contacts. None of them depends on a hidden cause."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnn_tax.sources.simulator.economy import CITIES, FORMS, INDUSTRIES
from gnn_tax.sources.simulator.population import Population, pick

# The commonest first.
SURNAMES = (
    "王李张刘陈杨赵孙黄周吴徐马朱高郭于胡何林宋郑韩梁罗曹姜董冯田谢唐吕许丁杜魏任崔潘范袁邓程"
    "石金曾付沈白孟肖彭苏蒋贾闫卢侯邹薛姚叶蔡夏谭秦郝邵史尹钟汪陆方康毛常顾武贺孔"
)
GIVEN = (
    "伟丽军华明英国玉秀文红志海春平建桂芳永东金晓林艳凤淑云峰波杰强梅玲霞兰刚龙辉成德庆宝立学荣敏"
    "静涛勇磊娜超洪亚丹宇新佳雪俊民生忠福祥清长振喜娟萍珍琴慧颖婷鹏飞斌亮宏彦秋冬雨晶莹欣洋岩松凯"
    "旭阳博浩鑫帅健楠琳倩璐悦思子天泽瑞嘉铭家兴义仁智信贵富连景世广树占继传守兆元正光利君爱香月花"
    "莲芝芬芹贤惠美燕微薇琦琪瑶萌梦诗雅婧昊然轩航晨睿哲坤威雷震权彬滨江河山川岭森柏青远达胜全友才"
)
BRAND = (
    "鑫华盛达源泰恒兴隆宏瑞祥金龙通信诚德丰利安顺嘉博远海天宇东方新创润和昌荣万佳众汇鼎腾飞永福康"
    "泽凯旭阳辰星耀卓越锦程鸿运正中联合益广聚亿百千禾森林江山川峰云翔航鹏骏麟凤宝玉银晟昊铭智慧优"
    "美雅尚品景明光辉威迪普拓展立成伟业茂裕富贵吉庆喜乐悦欣怡宜清澜沃野北冰雪松柏竹梅兰春秋晨朗坤"
)
MOBILE_PREFIXES = np.array([*range(130, 140), 150, 151, 152, 153, *range(155, 160), *range(180, 190)])
# `.example` is reserved, so no address here can be someone's.
MAIL_DOMAINS = ("@qmail.example", "@youxiang.example", "@wangyou.example", "@qiye.example")
CODE_ALPHABET = "0123456789ABCDEFGHJKLMNPQRTUWXY"
CODE_PREFIX = "91990100MA"  # no province has the number 99


def credit_codes(rng: np.random.Generator, count: int) -> pa.Array:
    """Draw `count` codes from `rng`: distinct, sorted, and with the check character of GB 32100."""
    base = len(CODE_ALPHABET)
    serial = np.sort(rng.choice(base**7, count, replace=False))
    digits = np.empty((count, 18), np.uint8)
    digits[:, :10] = [CODE_ALPHABET.index(character) for character in CODE_PREFIX]
    for position in range(16, 9, -1):
        serial, digits[:, position] = np.divmod(serial, base)
    weights = np.array([pow(3, position, base) for position in range(17)], np.int16)
    digits[:, 17] = -(digits[:, :17] @ weights) % base
    characters = np.frombuffer(CODE_ALPHABET.encode(), np.uint8)[digits]
    return pa.Array.from_buffers(pa.binary(18), count, [None, pa.py_buffer(characters)]).cast(pa.string())


def company_names(rng: np.random.Generator, population: Population) -> pa.Array:
    """Draw a name from `rng` for each of `population`: city, brand, trade and legal form.

    Like a registrar, it allows a brand once in a city and trade.
    """
    trades = [industry.trades.split() for industry in INDUSTRIES]
    counts = np.array([len(words) for words in trades])
    trade = (np.cumsum(counts) - counts)[population.industry] + rng.integers(counts[population.industry])

    # A brand is a pair of characters and a tail, which is empty, one character or another pair.
    pairs = [first + second for first in BRAND for second in BRAND]
    tails = ["", *BRAND, *pairs]
    head = rng.integers(len(pairs), size=len(population))
    tail = rng.integers(1, len(BRAND) + 1, len(population)) * (rng.random(len(population)) < 0.35)
    shape = (len(CITIES), counts.sum(), len(pairs), len(BRAND) + 1)
    key = np.ravel_multi_index((population.city, trade, head, tail), shape)
    long = np.ones(len(population), bool)
    long[np.unique(key, return_index=True)[1]] = False
    long |= rng.random(len(population)) < 0.1
    head[long], second = np.divmod(rng.choice(len(pairs) ** 2, long.sum(), replace=False), len(pairs))
    tail[long] = 1 + len(BRAND) + second
    return _join(
        take_words(CITIES, population.city),
        take_words(pairs, head),
        take_words(tails, tail),
        take_words([word for group in trades for word in group], trade),
        take_words([form.suffix for form in FORMS], population.form),
    )


def person_names(rng: np.random.Generator, count: int) -> pa.Array:
    """Draw `count` names from `rng`. Common ones recur, so strangers share them."""
    given = 1 / (np.arange(len(GIVEN)) + 40)
    middle = (1 + pick(rng, given, count)) * (rng.random(count) < 0.9)
    return _join(
        take_words(SURNAMES, pick(rng, 1 / (np.arange(len(SURNAMES)) + 3), count)),
        take_words(["", *GIVEN], middle),
        take_words(GIVEN, pick(rng, given, count)),
    )


def phones(rng: np.random.Generator, count: int) -> pa.Array:
    """Draw `count` distinct mobile numbers from `rng`."""
    prefix, line = np.divmod(rng.choice(len(MOBILE_PREFIXES) * 10**8, count, replace=False), 10**8)
    return pa.array(MOBILE_PREFIXES[prefix] * 10**8 + line).cast(pa.string())


def emails(rng: np.random.Generator, count: int) -> pa.Array:
    """Draw `count` distinct e-mail addresses from `rng`."""
    account = pa.array(10**7 + rng.choice(3 * 10**9, count, replace=False)).cast(pa.string())
    return _join(account, take_words(MAIL_DOMAINS, rng.integers(len(MAIL_DOMAINS), size=count)))


def take_words(vocabulary: Sequence[str], positions: np.ndarray) -> pa.Array:
    """The entries of `vocabulary` at `positions`."""
    return pa.array(list(vocabulary)).take(positions)


def _join(*parts: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")
