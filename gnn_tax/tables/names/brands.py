"""The brand in a company's name: 鑫达 in 哈尔滨市鑫达商贸有限公司."""

import pyarrow as pa
import pyarrow.compute as pc

from gnn_tax.tables import cells as c
from gnn_tax.tables.names.keys import LIMITED, name_key
from gnn_tax.tables.names.typos import WORDS, words_around_the_brand
from gnn_tax.tables.words import pattern, words

_BRACKETS = r"[(（][^()（）]*[)）]"
_LATIN_FORM = r"(?i)[\s,]+(co|ltd|inc|corp|llc|plc|gmbh|limited|company)\b"
_KNOWN_PLACE = rf"{pattern('provinces', 'cities')}[省市]?"
_ANY_PLACE = r"\p{Han}{1,3}?[^超](?:自治[区州县]|[省市县区])"  # 超市 is a supermarket


def brands(names: pa.Array) -> pa.Array:
    """The brand of each of `names`, or null: what lies between its places and its first trade or its legal form.

    The words for trades are Chinese, so of any other name this is all but the legal form.
    """
    keys = name_key(c.rewrite(names, (_BRACKETS, ""), (_LATIN_FORM, "")))
    keys = c.rewrite(keys, (rf"(股份)?({LIMITED}).*", ""), (rf"^(?:(?:{_KNOWN_PLACE})+|{_ANY_PLACE})", ""))
    distinct = keys.dictionary_encode()
    found = pa.array([_without_trades(key) for key in distinct.dictionary.to_pylist()], pa.string())
    # Only now the smaller places, or 联雪市政工程 would lie in the city of 联雪.
    found = c.rewrite(found, (rf"^(?:{_ANY_PLACE})+(..)", r"\1"))
    # 北京建筑工程 has no brand, and must not be tied to every other builder.
    is_none = pc.or_(
        pc.less(pc.utf8_length(found), 2),
        pc.is_in(found, pa.array([*WORDS, *words("no_brands", "blanks", "null_words")])),
    )
    return c.null_where(found, c.to_mask(is_none)).take(distinct.indices)


def _without_trades(key: str) -> str:
    start, stop = 0, len(key)
    for left, right in words_around_the_brand(key):
        start, stop = (right, stop) if left == start else (start, left)
    return key[start:stop]
