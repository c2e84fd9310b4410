"""Inference of the columns on how a sample was made, on its size, and on what was measured."""

import re

from mgtools.chemistry.elements import ELEMENTS
from mgtools.records.properties import PROPERTIES, SAMPLE_SIZE
from mgtools.records.synonyms import parse_outcome, parse_route, parse_shape
from mgtools.tabular import sizes
from mgtools.tabular.cells import format_cell, is_blank
from mgtools.tabular.column_inference.outcomes import STRUCTURE_TERM, infer_outcome_columns, is_boolean_column
from mgtools.tabular.headers import NOT_MEASURED, find_unit, normalize_header
from mgtools.tabular.numbers import is_number, split_dimensions
from mgtools.tabular.quantities import QUANTITIES, get_short_name
from mgtools.tabular.table import MAJORITY, Column, Table

ANNEALED = re.compile(r"(?<!un)(?<!not )(?<!non-)(?<!before )(?<!no )(?:anneal|heat[- ]treat)", re.IGNORECASE)
CALCULATED = re.compile(r"theor(?:y|etical)|(?:simulat|predict|calculat)(?:ed|ion)", re.IGNORECASE)
SINGLE_MEANINGS = (
    "date",
    "time",
    "origin",
    "shape",
    "fluxed",
    "literature",
    "replicate",
    "system",
    "range",
    "confirmed",
)
"""The meanings, besides quantities, that only one column may have."""

_CRITICAL_SIZE = re.compile(r"\b(?:d?max|crit|krit|largest|gfa)|临界|最大")
_IDENTIFIER_HEADERS = ("id", "identifier", "name", "designation")
_IDENTIFIER_OR_OUTCOME_HEADERS = ("label", "code")


def infer_result_columns(table: Table) -> None:
    """Infer the meaning of every column that does not state the alloy."""
    for column in table.select_unfixed("literature", "replicate", "time"):
        if column.meaning == "literature" and not is_boolean_column(column):
            column.meaning = "reference"
        elif column.meaning == "replicate" and column.compute_fraction(str.isdecimal) < 1:
            column.meaning = "sample"
        elif column.meaning == "time" and column.compute_fraction(lambda text: ":" in text) < MAJORITY:
            column.mark_ignored()

    _infer_size_columns(table)
    for column in table.select_unfixed("ignore", "outcome"):
        has_structure = column.compute_fraction(lambda text: parse_outcome(text) or STRUCTURE_TERM.search(text))
        if _has_only_labels(column) and column.compute_fraction(ANNEALED.search) and not has_structure:
            column.meaning = "conditions"
    # Before the outcomes, since sample labels such as A1 and B2 are also names of crystal structures.
    _infer_sample_column(table, _IDENTIFIER_HEADERS)
    infer_outcome_columns(table)
    _infer_route_column(table)
    for name in QUANTITIES:
        _infer_quantity_columns(table, name)

    _infer_sample_column(table, _IDENTIFIER_OR_OUTCOME_HEADERS)
    _select_best_named(table.select_columns("reference"))
    for meaning in SINGLE_MEANINGS:
        columns = _select_best_named(table.select_columns(meaning))
        for column in columns[1:]:
            table.query_duplicate(columns[0], column)
    for column in table.select_unfixed("composition", "outcome", "route", *QUANTITIES, *ELEMENTS):
        check_column_context(table, column)


def check_column_context(table: Table, column: Column) -> None:
    """Ask about a column that is hidden, or whose group or title says that it is not a result of the melt as made."""
    name = get_short_name(column.meaning)
    is_result = column.meaning in PROPERTIES or column.meaning == "outcome"
    stem = re.escape(normalize_header(column.header).partition("(")[0].strip())
    calculated = re.compile(rf"(?:{CALCULATED.pattern})[^.;]{{0,40}}\b(?:{stem}|{name}|values|results|properties)\b")
    if column.index in table.source.markings.hidden_columns and set(map(format_cell, column.sample)) - {"0"}:
        table.query_meaning(column, "hidden_column", name, "ignore")
    elif is_result and ANNEALED.search(column.group):
        table.query_meaning(column, "annealed_group", "ignore", example=column.group[:40])
    elif is_result and column.sample:
        titles = [row.text for row in table.titles if calculated.search(normalize_header(row.text))]
        if title := column.group if NOT_MEASURED.search(normalize_header(column.group)) else "".join(titles[:1]):
            table.query_meaning(column, "calculated_group", "ignore", name, example=title[:80])


def _infer_size_columns(table: Table) -> None:
    """Read or ask about every column of lengths, since a failure without its size would count as a ribbon."""
    candidates = []
    for column in table.select_unfixed("ignore", "outcome", "route", "shape", "sample"):
        header, unit = normalize_header(column.header), find_unit(column.header, SAMPLE_SIZE.name)
        exclusions = (sizes.OTHER_LENGTH, NOT_MEASURED, sizes.LENGTH_IN_TEXT)
        if unit == "nm" or any(pattern.search(header) for pattern in exclusions):
            continue
        is_length = re.compile(r"\d").search if unit else lambda text: is_number(text) or split_dimensions(text)
        if column.compute_fraction(is_length) < MAJORITY:
            continue
        inches = re.search(r"[(\[/](in|inch|inches)\b\.?[)\]]?$", header)
        has_unit = unit or inches or column.compute_fraction(sizes.LENGTH_IN_TEXT.search) >= MAJORITY
        # Without a unit, `Rod no.`, `Mould (°C)` and `T` are no sizes.
        is_named = sizes.is_size_header(header) or (_CRITICAL_SIZE.search(header) and "(" not in header)
        may_be_size = is_named and sizes.has_size_term(header) and header.strip("() ") not in ("t", "d")
        if has_unit and sizes.is_size_header(header):
            column.meaning, column.unit, column.is_ambiguous = SAMPLE_SIZE.name, unit, False
            column.qualifier = inches[1] if inches else ""
        elif has_unit or (column.meaning == "ignore" and may_be_size and not is_boolean_column(column)):
            candidates.append(column)

    for column in candidates:
        header = normalize_header(column.header)
        is_critical = _CRITICAL_SIZE.search(header)
        if any(other.sample for other in table.select_columns("dmax_mm" if is_critical else SAMPLE_SIZE.name)):
            continue
        if "radius" in header:
            table.query_meaning(column, "radius", "ignore")
        elif is_critical:
            table.query_meaning(column, "possible_meaning", "dmax", "size", "ignore", example="a measured Dmax")
        else:
            table.query_meaning(column, "possible_meaning", "size", "ignore", example="the size of the sample")
        column.unit = find_unit(column.header, column.meaning)


def _infer_sample_column(table: Table, headers: tuple[str, ...]) -> None:
    """Without a column of sample labels, take the first unused one that has one of `headers` and is no row number."""
    if table.is_export or table.select_columns("sample"):
        return
    for column in table.select_unfixed("ignore"):
        if normalize_header(column.header).strip(".#: ") in headers:
            labels = [label for row in table.rows if not is_blank(label := column.get_text(row))]
            if all(labels != [str(start + index) for index in range(len(labels))] for start in (0, 1)):
                column.meaning = "sample"
                return


def _infer_route_column(table: Table) -> None:
    def find_route(text: str) -> object:
        return parse_route(table.options.resolve_alias(text) or text)

    routes = [c for c in table.select_columns("route") if not c.is_ambiguous or c.compute_fraction(find_route)]
    routes.sort(key=lambda column: (not column.is_fixed, column.is_ambiguous))
    for column in table.select_columns("route"):
        column.meaning = "route" if column in routes[:1] else "method"
    for column in table.select_unfixed("shape"):
        if not column.compute_fraction(parse_shape) and not column.compute_fraction(find_route):
            column.mark_ignored()

    for column in [] if routes else table.select_unfixed("method", "ignore"):
        parsed_fraction = column.compute_fraction(lambda text: find_route(text) not in (None, "unknown"))
        if (column.meaning == "method" and parsed_fraction) or (
            parsed_fraction >= MAJORITY and _has_only_labels(column)
        ):
            column.meaning = "route"
            return
        if parsed_fraction >= 0.3:
            table.query_meaning(column, "possible_meaning", "ignore", "route", example="how the samples were made")


def _infer_quantity_columns(table: Table, name: str) -> None:
    """Resolve ambiguous headers of the quantity `name`, and leave at most one of its values in each row."""
    columns = [column for column in table.select_columns(name) if not column.detail]
    short_name, is_length = get_short_name(name), name in ("size_mm", "dmax_mm")
    for column in [column for column in columns if column.is_ambiguous]:
        is_one_letter = not normalize_header(column.header)[1:2].isalpha()
        if not column.compute_fraction(is_number) or not (column.unit or (is_length and not column.qualifier)):
            column.mark_ignored()
        elif column.unit == "nm":
            table.query_meaning(column, "possible_meaning", "ignore", short_name, example="a grain size")
        elif not is_length and not is_one_letter and len(columns) == 1:
            table.query_meaning(column, "possible_meaning", short_name, "ignore", example=QUANTITIES[name].label)

    columns = [column for column in columns if column.meaning == name and column.sample]
    if name == SAMPLE_SIZE.name:  # Several columns are the dimensions of one sample.
        _select_best_named(columns)
    elif len(columns) > 1:
        first, *others = sorted(columns, key=lambda column: (not column.is_fixed, column.is_ambiguous))
        filled_lines = {row.line for row in table.rows if not is_blank(row.cells[first.index])}
        for column in others:
            lines = {row.line for row in table.rows if is_number(row.cells[column.index])}
            is_outranked = (first.is_fixed, not first.is_ambiguous) > (column.is_fixed, not column.is_ambiguous)
            if filled_lines.isdisjoint(lines) and (is_length or not column.is_ambiguous):
                filled_lines |= lines  # It complements the first, as a critical thickness does a critical diameter.
            elif is_outranked and (first.is_fixed or not is_length or lines <= filled_lines):
                column.mark_ignored()
            else:
                table.query_duplicate(first, column)


def _has_only_labels(column: Column) -> bool:
    return column.compute_fraction(lambda text: len(text) <= 40) == 1


def _select_best_named(columns: list[Column]) -> list[Column]:
    """Retain the columns that an option names, or else those with a clear header, and ignore the others."""
    best = [c for c in columns if c.is_fixed] or [c for c in columns if not c.is_ambiguous] or columns
    for column in columns:
        if column not in best:
            column.mark_ignored()
    return best
