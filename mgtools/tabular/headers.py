"""The meaning and the unit that a column's header states."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from mgtools.chemistry.elements import ELEMENTS
from mgtools.chemistry.notations import UNIT, find_units
from mgtools.errors import InputError
from mgtools.records.properties import PROPERTIES
from mgtools.records.units import match_unit
from mgtools.tabular.cells import FOOTNOTE
from mgtools.tabular.export_columns import DETAIL_TYPES, MIN_SIZE_COLUMN
from mgtools.tabular.quantities import QUANTITIES, get_short_name

NOT_MEASURED = re.compile(
    r"\b(?:pred|calc|cal\b|estim|est\b|expect|forecast|goal|target|plan(?:ned)?\b|simul|model|theor|comput|fit|ml\b|dft\b"
    r"|err(?:or)?\b|std|sd\b|uncert|log|ln\b|lg\b|sqrt|normali[sz]|scaled|standardi[sz]|berechn)|(?:calc|pred)\b|±|计算|预测"
)
"""Matches a normalized header whose values are calculated, predicted or transformed."""

_GLASS_NAMES = "isamorphous amorphous glass isglass glassy glassformed glassforming fullyamorphous amorph"
# The names after a bar are ambiguous: they count only where no other column has that meaning.
_NAMES = {
    "composition": "composition formula alloycomposition chemicalformula chemicalcomposition nominalcomposition "
    "alloyformula zusammensetzung composicion 成分 合金成分 состав | alloy material compound comp legierung alliage "
    "aleacion 合金 сплав",
    "system": "system alloysystem",
    "range": "compositionrange glassformingrange amorphousrange | range",
    "amounts": "basis compositionunit | unit",
    "outcome": f"outcome result ergebnis xrdresult resultat resultado результат 结果 {_GLASS_NAMES} | gfatype phase "
    "structure microstructure xrd gfa state type class label gefuge struktur estructura структура 结构",
    "route": "route processing process processingroute processingmethod castingmethod synthesis synthesismethod "
    "preparation preparationmethod fabrication verfahren | casting technique",
    "method": "method",
    "shape": "shape geometry sampleshape sampleform form",
    "fluxed": "fluxed flux fluxing",
    "conditions": "condition anneal annealing heattreatment measurementcondition",
    "date": "date castdate castingdate datecast experimentdate datetime timestamp datum | year",
    "time": "time timeofday hour uhrzeit",
    "sample": "sample specimen batch ingot probe melt run heat cast shot trial schmelze",
    "replicate": "replicate repeat",
    "note": "note comment remark observation bemerkung kommentar notiz",
    "reference": "reference ref doi referencedoi citation quelle | source paper",
    "literature": "literature",
    "origin": "origin",
    "confirmed": "valuesconfirmed",
}
# Headers such as No, At, Ts and Rf are not elements.
_SYMBOL_BY_NAME = {
    name.lower(): symbol
    for symbol, element in ELEMENTS.items()
    if not element.radioactive or symbol in ("Th", "U", "Pu")
    for name in (symbol, element.name)
} | {"aluminium": "Al", "aluminum": "Al"}

_BRACKETED = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_HEATING_RATE = re.compile(r"\d[\d.]*\s*°?\s*[kc]\s*/\s*(?:min|s)\b(?<!10\d k/s)")
_BARE_AMOUNT_UNIT = re.compile(r"(?<=\w) (at|wt)\.?$")
_UNIT_SEPARATOR = re.compile(r"[\s/,]+(?:in\s+)?|(?=°)")
_NEUTRAL_QUALIFIER = re.compile(
    r"(?![×*]|10[-−]?\d$)(?:exp(?:t|erimental)?|meas(?:ured)?|obs(?:erved)?|reported|lit(?:erature)?|onset|dsc|dta|xrd|vsm|archimedes"
    r"|as|cast|spun|quenched|rods?|plates?|ribbons?|compressi[a-z]++|tensi[a-z]++|rt|mean|average|avg|at|refs?|approx|load|[\W\d]"
    r"|(?<=\d) ?(?:k?gf?|m?n))*"
)


class ColumnSpec(NamedTuple):
    meaning: str = "ignore"
    """A key of `_NAMES` or of `QUANTITIES`, or an element symbol."""
    unit: str = ""
    is_ambiguous: bool = False
    """Whether the header may also denote something else."""
    detail: str = ""
    """The key of `DETAIL_TYPES`, for a column with a property's bound, conditions or reference."""
    qualifier: str = ""
    """Text in the header of a quantity that is neither one of its units nor known to be neutral."""


def normalize_header(text: str) -> str:
    """Return `text` in lowercase with single spaces, without markup or look-alike characters."""
    text = unicodedata.normalize("NFKC", text.replace("º", "°").replace("˚", "°").replace("∆", "Δ"))
    text = re.sub(r"</?su[bp]>|\\(?:mathrm|text|rm)|[${}^\\\u200b\ufeff]", "", text.replace("\\circ", "°"))
    return " ".join(text.replace("_", " ").lower().split())


def find_amount_unit(*texts: str) -> str:
    """Return `at` or `wt` if `texts` state exactly one of them, or else ""."""
    units = find_amount_units(*texts)
    return units.pop() if len(units) == 1 else ""


def find_amount_units(*texts: str) -> set[str]:
    normalized = [normalize_header(text[:2000]) for text in texts]
    return {unit for text in normalized for unit in (*find_units(text), *_BARE_AMOUNT_UNIT.findall(text))}


def find_unit(header: str, meaning: str) -> str:
    """Return the one unit of `meaning` that `header` states, or else ""."""
    if meaning not in QUANTITIES:
        return find_amount_unit(header) if meaning == "composition" or meaning in ELEMENTS else ""
    name, qualifiers = _split_header(header)
    # `_split_header` removes percent signs, with any unit of amounts.
    percent = f"{find_amount_unit(header)}%" if "%" in header else ""
    texts = [*qualifiers, *(suffix for _, suffix in _iter_unit_splits(name)), percent]
    units = {unit for text in texts if (unit := match_unit(text, QUANTITIES[meaning].units))}
    return units.pop() if len(units) == 1 else ""


def is_glass_header(header: str) -> bool:
    """Return whether `header` asks if the sample is a glass, so that yes means glass, and defines no other coding."""
    names = (*_GLASS_NAMES.split(), "mg", "gfa", "metallicglass", "xrayamorphous")
    return _to_key(_split_header(header)[0]) in names and not re.search("[=:%]", header)


@lru_cache(maxsize=4096)
def parse_header(header: str) -> ColumnSpec:
    name, qualifiers = _split_header(header)
    if any(map(NOT_MEASURED.search, qualifiers)):
        return ColumnSpec()
    if header.replace(" ", "") == "MG?":  # Metallic glass, not magnesium.
        return ColumnSpec("outcome")

    is_family = re.search(r"\b(?:RE|TM)\b", header)  # Any rare earth, or any transition metal.
    symbol = None if qualifiers or is_family else _SYMBOL_BY_NAME.get(_to_key(re.sub(r"^x | content\b", "", name)))
    # Tl and Tm are the liquidus and the melting point, unless the header or the cells show an amount.
    if symbol and (symbol not in ("Tl", "Tm") or "%" in header or find_amount_unit(header)):
        return ColumnSpec(symbol, find_amount_unit(header))

    if _to_key(name) in ("o", "oxygen") and (unit := find_unit(header, "oxygen_ppm")) and len(qualifiers) == 1:
        return ColumnSpec("oxygen_ppm", unit)
    if "%" in header and (phase := re.fullmatch(r"\W*(?:(amorphous|glass)|crystal(?:line|s)?)(?: phase)?\W*", name)):
        return ColumnSpec("amorphous_fraction" if phase[1] else "crystalline_fraction", "%")

    for stem, suffix in [(name, ""), *_iter_unit_splits(name)]:
        if not (spec := _lookup_name(_to_key(stem))):
            continue
        unit = find_unit(header, spec.meaning) or spec.unit
        if not (quantity := QUANTITIES.get(spec.meaning)):
            if not suffix:
                return spec._replace(unit=unit)
        elif not suffix or match_unit(suffix, quantity.units) or suffix.startswith("°"):
            unknown = [
                text
                for text in (*qualifiers, suffix)
                if not (match_unit(text, quantity.units) or _NEUTRAL_QUALIFIER.fullmatch(text))
                and (_lookup_name(_to_key(text)) or ColumnSpec()).meaning != spec.meaning
            ]
            if not (unit or unknown or spec.is_ambiguous):  # A header such as HV is its own unit.
                unit = match_unit(stem, quantity.units) or ""
            return spec._replace(unit=unit, qualifier=", ".join(unknown))
    return ColumnSpec()


def parse_override(text: str) -> tuple[str, ColumnSpec]:
    """Parse a value of the option `column`, such as `T1=tg:C`, into the header or number and its meaning."""
    header, _, assignment = text.rpartition("=")
    name, _, unit_text = (part.strip() for part in assignment.partition(":"))
    spec = ColumnSpec() if name.lower() == "ignore" else _lookup_name(_to_key(normalize_header(name)))
    if name in ELEMENTS or (not spec and name.lower() in _SYMBOL_BY_NAME):
        spec = ColumnSpec(_SYMBOL_BY_NAME.get(name.lower(), name))
    if not header.strip() or spec is None:
        raise InputError(
            f"Write --column '{text}' as HEADER=MEANING or HEADER=MEANING:UNIT, as in T1=tg:C. A meaning is an element "
            f"symbol or one of: {', '.join([*map(get_short_name, QUANTITIES), *_NAMES, 'ignore'])}."
        )

    has_amounts = spec.meaning == "composition" or spec.meaning in ELEMENTS
    units = list(QUANTITIES[spec.meaning].units) if spec.meaning in QUANTITIES else ["at", "wt"] * has_amounts
    unit = match_unit(unit_text.strip("%") if has_amounts else unit_text, units) if unit_text else spec.unit
    if unit is None:
        raise InputError(f"'{unit_text}' is no unit of {name}. It takes: {', '.join(units) or 'none'}.")
    return normalize_header(header), spec._replace(unit=unit, is_ambiguous=False)


def _split_header(header: str) -> tuple[str, list[str]]:
    """Return the name and the bracketed qualifiers, both without units of amounts and heating rates."""
    # In g/cm³ a superscript is a power, and elsewhere it is a footnote mark.
    header = FOOTNOTE.sub(lambda mark: mark[0] if header[: mark.start()][-1:] in "ms0" else " ", header[:200])
    text = _HEATING_RATE.sub(" ", _BARE_AMOUNT_UNIT.sub(" ", normalize_header(header)))
    qualifiers = [part for bracket in _BRACKETED.findall(text) for part in re.split("[,;]", bracket[1:-1])]
    qualifiers = [UNIT.sub("", f"({part})").strip(" %()").removeprefix("in ") for part in qualifiers]
    return UNIT.sub(" ", _BRACKETED.sub(" ", text)).strip(), list(filter(None, qualifiers))


def _iter_unit_splits(name: str) -> Iterator[tuple[str, str]]:
    """Yield each split of `name` into a stem and a possible unit, as in `Liquidus / K` or `density g cm-3`."""
    for separator in reversed(list(_UNIT_SEPARATOR.finditer(name))):
        if separator.start() and separator.end() < len(name):
            yield name[: separator.start()], name[separator.end() :]


def _lookup_name(key: str) -> ColumnSpec | None:
    specs = _build_spec_index()
    singular = key.removesuffix("s") if len(key) > 3 else key
    measured = re.sub(r"^(?:exp|experimental|measured)(?=..)|(?<=..)(?:exp|experimental|measured)$", "", key)
    if spec := specs.get(key) or specs.get(singular) or specs.get(measured):
        return spec
    if re.fullmatch(r"hv\d+", key):  # With its load, as in HV0.5.
        return specs["hv"]._replace(unit="HV")
    # As in "Liquidus temperature, Tl".
    spec = specs.get(re.sub(r"(?<=.{8})(?:tg|tx|tl|dmax|dc|rc|hc|bs|tc|hv|e|g)$", "", key))
    if spec and spec.meaning in QUANTITIES:
        return spec
    spec = specs.get(re.sub(r"(?<=...)(?:id|name|no|nr|number|label|code)$", "", key))
    return spec if spec and spec.meaning in ("sample", "replicate", "reference") else None


@cache
def _build_spec_index() -> dict[str, ColumnSpec]:
    """Map the key of every known header to its meaning."""
    specs: dict[str, ColumnSpec] = {}
    for meaning, names in _NAMES.items():
        clear, _, ambiguous = names.partition("|")
        specs |= {name: ColumnSpec(meaning, "", name not in clear.split()) for name in (clear + ambiguous).split()}

    details = {_to_key(detail): detail for detail in DETAIL_TYPES} | dict.fromkeys(("ref", "doi"), "reference")
    for name, quantity in QUANTITIES.items():
        specs |= dict.fromkeys(quantity.ambiguous_headers.split(), ColumnSpec(name, is_ambiguous=True))
        keys = map(_to_key, [normalize_header(quantity.label), *quantity.headers.split()])
        quantity_specs = dict.fromkeys(keys, ColumnSpec(name)) | {_to_key(name): ColumnSpec(name, quantity.unit)}
        specs |= quantity_specs
        for suffix, detail in details.items() if name in PROPERTIES else ():
            specs |= {key + suffix: spec._replace(detail=detail) for key, spec in quantity_specs.items()}
    return specs | {_to_key(MIN_SIZE_COLUMN): specs[_to_key("size_mm")]._replace(detail="at_least")}


def _to_key(name: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name)))
