"""What two spellings of one name have in common."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from gnn_tax.tables import cells as c
from gnn_tax.tables.words import pattern

SHORT_FORMS = {"limited": "ltd", "company": "co", "corporation": "corp", "incorporated": "inc"}
# 有限公司 and 有限责任公司, also with a character wrong, missing or out of place.
LIMITED = "有限(责.?|.?任|任责)公司|限有公司|有公限司|有限司公|有限公.?|有限.?司|有.?公司|[友又右]?限公司|有限|公司"
DIGITS = "一二三四五六七八九"
ORDINAL = re.compile(f"第([{DIGITS}]?十[{DIGITS}]?|[{DIGITS}])(?![{DIGITS}十百零〇])")


def name_key(names: pa.Array) -> pa.Array:
    """A key for each of `names`, blind to width, case, spaces, punctuation and the long or short legal form."""
    keys = pc.utf8_lower(c.half_width(names))
    forms = [(rf"\b{long}\b", short) for long, short in SHORT_FORMS.items()]
    keys = c.apply_where(keys, c.matches(keys, "[a-z]"), lambda some: c.rewrite(some, *forms, ("&", "and")))
    keys = c.rewrite(keys, (r"[^\pL\pN]", ""), ("有限责任公司", "有限公司"))
    return c.null_where(keys, c.to_mask(pc.equal(keys, "")))


def loose_key(keys: pa.Array) -> pa.Array:
    """Make the `keys` of `name_key` also blind to accents, 省 and 市, a missing legal form, and 第一 against 第1.

    A joint-stock company keeps a mark, since it is not the limited company of the same name.
    """
    keys = c.rewrite(
        c.strip_accents(keys),
        (rf"^{pattern('provinces')}省(\p{{Han}}{{2,4}}市)", r"\1"),
        (r"^(\p{Han}{2,4}?)[省市](.{4})", r"\1\2"),
        (rf"^({pattern('legal_forms')})(.{{3,}})", r"\2\1"),
        (rf"股份({LIMITED})?", "股"),
        (rf"({LIMITED})$|有限公司", ""),
    )
    return c.apply_where(keys, c.matches(keys, f"第[{DIGITS}十]"), _arabic_ordinals)


def placeless_key(keys: pa.Array) -> pa.Array:
    """The `keys` of `name_key` without the province, city and district that they start with."""
    return c.rewrite(keys, (r"^(\p{Han}{2,4}?[省市县区])+", ""))


def _arabic_ordinals(keys: pa.Array) -> pa.Array:
    def arabic(found: re.Match[str]) -> str:
        tens, ten, units = found[1].rpartition("十")
        value = DIGITS.index(units) + 1 if units else 0
        return f"第{value + (10 * (DIGITS.index(tens) + 1) if ten else 0)}"

    return pa.array([ORDINAL.sub(arabic, key) for key in keys.to_pylist()], pa.string())
