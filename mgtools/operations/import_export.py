"""Import and export of records as tables. An operation that takes a path is never an MCP tool."""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from mgtools.catalog import snapshot
from mgtools.errors import InputError
from mgtools.garbage_collection import disable_garbage_collector
from mgtools.operations import table_options as options
from mgtools.operations.declaration import operation
from mgtools.reports.import_schemas import ExportedFile, Imported, UndoneImport
from mgtools.store import imports
from mgtools.tabular.options import ImportOptions

# The reader is imported on first use, so that it does not delay the server's start.
if TYPE_CHECKING:
    from mgtools.reports.table_questions import TableRequest
    from mgtools.tabular.cells import RawTable

MAX_TABLE_CHARACTERS = 500_000


@operation("import", tool=False, read_only=False)
def import_records(
    file: Annotated[Path, Field(description="CSV, TSV or xlsx of up to 32 MB and 250,000 rows, or an export.")],
    *,
    dry_run: options.DryRun = False,
    skip_bad_rows: options.SkipBadRows = False,
    column: options.Columns = [],
    word: options.Aliases = [],
    amounts: options.Amounts = "",
    whole: options.Whole = "",
    temperature_unit: options.TemperatureUnit = "",
    size_unit: options.SizeUnit = "",
    decimal: options.Decimal = "",
    date_order: options.DateOrder = "",
    blank_alloy: options.BlankAlloy = "",
    outcome: options.DefaultOutcome = "",
    route: options.DefaultRoute = "",
    reference: options.Reference = "",
    literature: options.Literature = False,
    sheet: options.Sheet = "",
    hidden_rows: options.HiddenRows = "",
    encoding: options.Encoding = "",
    missing_rows: options.MissingRows = "",
    confirm: options.Confirm = False,
) -> Imported:
    """Add your own results from a table, whole or not at all. Corrected rows replace those of its last import."""
    from mgtools.reports.table_questions import TableRequest
    from mgtools.tabular.readers import read_file

    import_options = ImportOptions.from_arguments(locals())
    candidates = read_file(file, encoding=encoding)
    path = file.expanduser().resolve()
    with path.open("rb") as content:
        digest = hashlib.file_digest(content, "sha256").hexdigest()
    request = TableRequest(file.name, ["mgtools", "import", str(file), *["--dry-run"] * dry_run])
    with disable_garbage_collector():
        return _import_table(candidates, import_options, request, str(path), digest, dry_run=dry_run)


@operation("record-table", read_only=False)
def record_table(
    table: Annotated[
        str, Field(max_length=MAX_TABLE_CHARACTERS, description="Markdown, CSV, HTML, LaTeX or as pasted.")
    ],
    reference: options.Reference = "",
    literature: options.Literature = False,
    dry_run: options.DryRun = False,
    skip_bad_rows: options.SkipBadRows = False,
    column: options.Columns = [],
    word: options.Aliases = [],
    amounts: options.Amounts = "",
    whole: options.Whole = "",
    temperature_unit: options.TemperatureUnit = "",
    size_unit: options.SizeUnit = "",
    decimal: options.Decimal = "",
    date_order: options.DateOrder = "",
    outcome: options.DefaultOutcome = "",
    route: options.DefaultRoute = "",
    blank_alloy: options.BlankAlloy = "",
) -> Imported:
    """Store many results at once: a week's melts or a paper's table, copied unchanged. Put its questions to the user.
    withdraw_record(import_id) undoes it.
    """
    from mgtools.reports.table_questions import TableRequest
    from mgtools.tabular.readers import read_text

    import_options = ImportOptions.from_arguments(locals())
    # The same text under another reference is another import.
    digest = hashlib.sha256(ascii((table, import_options)).encode()).hexdigest()
    request = TableRequest("the table", [])
    return _import_table(read_text(table), import_options, request, imports.PASTED_TABLE_NAME, digest, dry_run=dry_run)


def _import_table(
    candidates: list[RawTable],
    import_options: ImportOptions,
    request: TableRequest,
    file: str,
    content_digest: str,
    *,
    dry_run: bool,
) -> Imported:
    from mgtools.reports.import_report import build_import_result
    from mgtools.reports.table_questions import require_usable
    from mgtools.tabular.importing import apply_import, plan_import
    from mgtools.tabular.record_parser import read_records

    allow_bad_rows = dry_run or import_options.skip_bad_rows
    with request.translate_errors():
        parsed = read_records(request.name, candidates, import_options)
    require_usable(parsed, request, allow_bad_rows=allow_bad_rows)
    plan = plan_import(parsed, file, content_digest)
    require_usable(parsed, request, allow_bad_rows=allow_bad_rows)  # Comparing with the store may add a question.
    import_id, counts = apply_import(plan, dry_run=dry_run, confirm=import_options.confirm)
    return build_import_result(parsed, plan, counts, import_id, request, dry_run=dry_run)


@operation("undo-import", tool=False, read_only=False)
def undo_import(
    which: Annotated[str, Field(description="The import's id or its file. Left out, the latest is undone.")] = "",
) -> UndoneImport:
    """Take out the records that an import added, and bring back those that it replaced."""
    from mgtools.reports.import_report import describe_undo

    if not (matches := imports.find_imports(which) if which else imports.list_active_imports()):
        active_imports = imports.format_imports(imports.list_active_imports()) or "none"
        raise InputError(f"There is no import{f" '{which}'" * bool(which)} to undo. Active imports: {active_imports}.")

    import_id, file, active_count = matches[-1]
    removed_count, restored_count = imports.undo_import(import_id)
    other_versions = imports.format_imports(imports.list_other_versions(import_id))
    message = describe_undo(active_count - removed_count, restored_count, other_versions)
    return UndoneImport(
        import_id=import_id, file=file, removed=removed_count, restored=restored_count or None, message=message
    )


@operation("export", tool=False, read_only=False)
def export_records(
    file: Annotated[Path, Field(description="Ends in .csv, .tsv, .parquet or .duckdb.")],
    *,
    catalog: Annotated[bool, Field(description="Write the whole catalog, not only your own records.")] = False,
    overwrite: Annotated[bool, Field(description="Replace the file if it exists.")] = False,
) -> ExportedFile:
    """Write your own records, or the whole catalog, to a file."""
    from mgtools.tabular import exporting

    file = file.expanduser().absolute()
    exporting.check_target(file, overwrite=overwrite)
    with disable_garbage_collector():
        record_count = exporting.write_catalog(file) if catalog else exporting.write_user_records(file)
    note = (
        None if record_count else "You have no records, so the file has only its columns. --catalog writes the catalog."
    )
    return ExportedFile(
        file=str(file), records=record_count, catalog_fingerprint=snapshot.get_catalog().fingerprint, note=note
    )
