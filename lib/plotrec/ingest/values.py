"""Numbers and prose as people write them."""

from functools import reduce
from operator import or_

from pyspark.sql import Column
from pyspark.sql import functions as F

_BLOCK_TAGS = "p|br|hr|div|li|ul|ol|dd|dt|h[1-6]|table|tr|td|th|blockquote|section|article"
_TIDYING = (
    (r"(?is)<!--.{0,10000}?-->|<(script|style)\b.{0,100000}?</\1>", ""),
    (rf"(?i)</?({_BLOCK_TAGS})\b[^<>]*>", " "),
    (r"</?[a-zA-Z][^<>]*>", ""),
    (r"[ \t\r\n\xa0]{2,}|[\t\r\n\xa0]", " "),
)
_UNTIDY = ("&", "<", "  ", "\t", "\r", "\n", "\xa0")


def number(column: str, decimal: str | None) -> Column:
    """From the text column of this name; null where it has none. In SQL, as only Spark 4's columns have try_cast."""
    plain = f"try_cast({column} AS double)"
    with_comma = rf"try_cast(translate(regexp_replace({column}, '[.](?=[0-9]{{3}}(,|[.]|$))', ''), ',', '.') AS double)"
    grouped = rf"try_cast(regexp_replace({column}, ',(?=[0-9]{{3}}(,|[.]|$))', '') AS double)"
    return F.expr({".": grouped, ",": with_comma, None: f"coalesce({plain}, {with_comma})"}[decimal])


def may_group_thousands(text: Column, delimiter: str | None, is_amount: bool) -> Column:
    """Files have semicolons where the comma is the decimal mark."""
    mark = "." if delimiter == ";" else ","
    grouped = text.contains(mark) & text.rlike(rf"^\s*-?[1-9]\d{{0,2}}([{mark}]\d{{3}})+(\.\d+)?\s*$")
    return grouped if mark == "," or is_amount else F.lit(False)


def prose(text: Column) -> Column:
    """Without HTML, with single spaces, and null if empty. Most texts need no change, and looking is cheaper."""
    named = F.replace(text, F.lit("&apos;"), F.lit("'"))  # the one common entity that HTML 4 lacks
    unescaped = F.java_method(F.lit("org.apache.commons.text.StringEscapeUtils"), F.lit("unescapeHtml4"), named)
    tidied = reduce(lambda own, step: F.regexp_replace(own, *step), _TIDYING, unescaped)
    is_untidy = reduce(or_, map(text.contains, _UNTIDY))
    return F.nullif(F.trim(F.when(is_untidy, tidied).otherwise(text)), F.lit(""))
