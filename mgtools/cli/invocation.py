"""Builds an argument parser from an operation's declaration, runs the operation and prints its result."""

import argparse
import sys
from pathlib import Path
from typing import Any

from mgtools.cli.layout import escape_control_characters, format_result
from mgtools.cli.progress import show_progress
from mgtools.operations.declaration import Operation, collect_annotation_types, collect_literal_values, split_list


def invoke_operation(operation: Operation, argv: list[str]) -> None:
    """Parse `argv`, the arguments after the command name, call `operation` and print its result."""
    arguments = vars(build_parser(operation).parse_intermixed_args(argv))
    as_json = arguments.pop("as json")
    image_file = arguments.pop("picture file", None)

    with show_progress():
        result = operation.call(arguments)
    if result is None:
        return

    written_file = {}
    if image_file:
        image_file.write_bytes(vars(result)["png"])
        written_file["file"] = str(image_file.absolute())
    if as_json:
        print(escape_control_characters(result.model_dump_json(indent=2)))
    else:
        json_only_fields = {name for name, field in type(result).model_fields.items() if not field.repr}
        _print_fields(result.model_dump(mode="json", exclude=json_only_fields) | written_file)


def _print_fields(fields: dict[str, Any]) -> None:
    """Print a result. A document in its field `text` goes to stdout alone, so that it can be redirected to a file."""
    if (document := fields.pop("text", None)) is not None:
        print(escape_control_characters(document))
    print(escape_control_characters(format_result(fields)), file=sys.stdout if document is None else sys.stderr)


def build_parser(operation: Operation) -> argparse.ArgumentParser:
    """Build a parser with an argument for each field of `operation`, `--json`, and `--output` if it draws."""
    parser = argparse.ArgumentParser(
        f"mgtools {operation.command}", description=operation.description, allow_abbrev=False
    )
    first_optional = next((name for name, field in operation.fields.items() if not field.is_required()), None)

    for name, field in operation.fields.items():
        value_types = collect_annotation_types(field.annotation)
        flag = f"--{name.replace('_', '-')}"
        options: dict[str, Any] = {"default": argparse.SUPPRESS, "help": _format_help(operation, name)}
        if list in value_types:
            options |= {"nargs": "+", "action": "extend" if Path in value_types else _SplitAndExtendAction}

        if value_types == {bool}:
            action = argparse.BooleanOptionalAction if field.default else "store_true"
            parser.add_argument(flag, dest=name, action=action, **options)
        elif field.is_required() and name not in operation.keyword_only_names:
            parser.add_argument(name, **options)
        elif (
            name == first_optional
            and _is_optional_positional(operation, name)
            and name not in operation.keyword_only_names
        ):
            # The command's subject is positional even when it is optional: `mgtools search Cu-Zr`.
            parser.add_argument(name, nargs="?", **options)
            parser.add_argument(flag, dest=name, default=argparse.SUPPRESS, help=argparse.SUPPRESS)
        else:
            if field.annotation is str:
                # `--exclude Be --exclude Ni` must retain both values.
                options["action"] = "append"
            parser.add_argument(flag, dest=name, required=field.is_required(), **options)

    if operation.returns_image:
        parser.add_argument(
            "-o", "--output", dest="picture file", metavar="FILE", type=Path, required=True, help="The PNG to write."
        )
    parser.add_argument("--json", dest="as json", action="store_true", help="Print the result as JSON.")
    return parser


def _is_optional_positional(operation: Operation, name: str) -> bool:
    """Return whether the field defaults to "", or is the first field and defaults to None, as a record id does."""
    default = operation.fields[name].default
    return default == "" or (default is None and name == next(iter(operation.fields)))


def _format_help(operation: Operation, name: str) -> str:
    field = operation.fields[name]
    sentences = [(field.description or "").rstrip(".")]
    if choices := collect_literal_values(field.annotation):
        sentences.append(f"One of: {', '.join(str(choice) for choice in choices if choice != '')}")
    if not field.is_required() and field.default:
        sentences.append(f"Default: {field.default}")
    return " ".join(f"{sentence}." for sentence in sentences if sentence).replace("%", "%%")


class _SplitAndExtendAction(argparse.Action):
    """Parses `--exclude Be Ni`, `--exclude Be,Ni` and `--exclude Be --exclude Ni` to the same list."""

    def __call__(self, parser: Any, namespace: argparse.Namespace, values: Any, option_string: Any = None) -> None:
        items = [item for value in values for item in split_list(value)]
        setattr(namespace, self.dest, getattr(namespace, self.dest, []) + items)
