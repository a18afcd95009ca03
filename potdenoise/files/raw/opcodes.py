"""A DNG's opcode lists: corrections that an editor applies as it develops."""

import struct
from typing import NamedTuple

FIX_CONSTANT, MAP_TABLE, MAP_POLYNOMIAL, ADD_BY_ROW, ADD_BY_COLUMN = 4, 7, 8, 10, 11
# Before linearisation, these speak of stored values, and so hold only at the stored scale.
BY_VALUE = {MAP_TABLE, MAP_POLYNOMIAL, ADD_BY_ROW, ADD_BY_COLUMN}
NUMBER, HEADER = struct.Struct(">I"), struct.Struct(">4I")  # whatever the file's byte order


class Opcode(NamedTuple):
    number: int
    version: int
    flags: int
    parameters: bytes


def parsed(data: bytes) -> list[Opcode]:
    opcodes, at = [], NUMBER.size
    for _ in range(int.from_bytes(data[:at])):
        number, version, flags, length = HEADER.unpack_from(data, at)
        at += HEADER.size + length
        opcodes.append(Opcode(number, version, flags, data[at - length : at]))
    return opcodes


def packed(opcodes: list[Opcode]) -> bytes:
    parts = (HEADER.pack(*each[:3], len(each.parameters)) + each.parameters for each in opcodes)
    return NUMBER.pack(len(opcodes)) + b"".join(parts)


def bad_value(opcodes: list[Opcode]) -> int | None:
    marks = (each.parameters[: NUMBER.size] for each in opcodes if each.number == FIX_CONSTANT)
    return next(map(int.from_bytes, marks), None)


def with_bad_value(opcodes: list[Opcode], value: int) -> list[Opcode]:
    return [
        each._replace(parameters=NUMBER.pack(value) + each.parameters[NUMBER.size :])
        if each.number == FIX_CONSTANT
        else each
        for each in opcodes
    ]
