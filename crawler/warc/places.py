"""A capture's id is its place: the number of its WARC file, and its offset in that file."""

FILE_SPAN = 2**40  # no file grows to a terabyte


def place(file_number: int, offset: int) -> int:
    return file_number * FILE_SPAN + offset


def file_and_offset(capture_id: int) -> tuple[int, int]:
    return divmod(capture_id, FILE_SPAN)
