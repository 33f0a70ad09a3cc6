"""Runs an export as TF Serving does: in a C++ session, with XLA off and no TensorFlow Python.

    python c_api.py VERSION < requests.json

It reads a list of REST bodies in the row form, and prints the `predictions` or `error` of each:
first one by one, then ten times over from eight threads.
"""

import base64
import ctypes
import importlib.util
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path

import numpy as np
from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet

STRING, STRING_BYTES = 7, 24
NUMBERS = {1: np.float32, 3: np.int32, 10: np.bool_}


class Port(ctypes.Structure):
    _fields_ = [("operation", c_void_p), ("index", c_int)]


class Buffer(ctypes.Structure):
    _fields_ = [("data", c_void_p), ("length", c_size_t), ("free", c_void_p)]


P = c_void_p
FUNCTIONS = {
    "Version": (c_char_p,),
    "NewStatus": (P,),
    "DeleteStatus": (None, P),
    "GetCode": (c_int, P),
    "Message": (c_char_p, P),
    "NewGraph": (P,),
    "NewSessionOptions": (P,),
    "NewBuffer": (POINTER(Buffer),),
    "LoadSessionFromSavedModel": (P, P, P, c_char_p, P, c_int, P, P, P),
    "GraphOperationByName": (P, P, c_char_p),
    "SessionRun": (None, P, P, P, P, c_int, P, P, c_int, P, c_int, P, P),
    "AllocateTensor": (P, c_int, P, c_int, c_size_t),
    "DeleteTensor": (None, P),
    "TensorData": (P, P),
    "NumDims": (c_int, P),
    "Dim": (c_int64, P, c_int),
    "StringInit": (None, P),
    "StringCopy": (None, P, c_char_p, c_size_t),
    "StringGetDataPointer": (P, P),
    "StringGetSize": (c_size_t, P),
}


def fields(message, number):
    """The values of one field of a serialised protocol buffer."""
    found = UnknownFieldSet(Empty.FromString(message))
    return [field.data for field in found if field.field_number == number]


def mapping(message, number):
    return {fields(entry, 1)[0].decode(): fields(entry, 2)[0] for entry in fields(message, number)}


class Session:
    def __init__(self, version):
        wheel = Path(importlib.util.find_spec("tensorflow").origin).parent
        ctypes.CDLL(wheel / "libtensorflow_framework.so.2")
        self.tf = tf = ctypes.CDLL(wheel / "libtensorflow_cc.so.2")
        for name, (result, *arguments) in FUNCTIONS.items():
            function = getattr(tf, f"TF_{name}")
            function.restype, function.argtypes = result, arguments
        tf._ZN10tensorflow21DisableXlaCompilationEv()
        self.graph, meta, tags = tf.TF_NewGraph(), tf.TF_NewBuffer(), (c_char_p * 1)(b"serve")
        arguments = tf.TF_NewSessionOptions(), None, bytes(version), tags, 1, self.graph, meta
        self.session = self._call(tf.TF_LoadSessionFromSavedModel, *arguments)
        definitions = mapping(ctypes.string_at(meta.contents.data, meta.contents.length), 5)
        self.signatures = {
            name: (self._ports(definition, 1), self._ports(definition, 2))
            for name, definition in definitions.items()
            if not name.startswith("__")
        }

    def run(self, signature, **columns):
        """Each output as an array. Strings go in as bytes and come out as text."""
        (inputs, sources), (outputs, targets) = self.signatures[signature]
        arrays = [np.array(columns[name], NUMBERS.get(inputs[name], object)) for name in inputs]
        fed = (P * len(inputs))(*map(self._tensor, arrays, inputs.values()))
        got = (P * len(outputs))()
        try:
            arguments = sources, fed, len(fed), targets, got, len(got), None, 0, None
            self._call(self.tf.TF_SessionRun, self.session, None, *arguments)
            return dict(zip(outputs, map(self._array, got, outputs.values()), strict=True))
        finally:
            for tensor in filter(None, [*fed, *got]):
                self.tf.TF_DeleteTensor(tensor)

    def predict(self, body):
        signature, rows = body.get("signature_name", "serving_default"), body["instances"]
        names = self.signatures[signature][0][0]
        if len(names) == 1:
            rows = [dict.fromkeys(names, row) for row in rows]
        columns = {name: [_decoded(row[name]) for row in rows] for name in names}
        try:
            reply = {name: each.tolist() for name, each in self.run(signature, **columns).items()}
        except RuntimeError as error:
            return {"error": str(error)}
        rows = zip(*reply.values(), strict=True)
        return {"predictions": [dict(zip(reply, row, strict=True)) for row in rows]}

    def _call(self, function, *arguments):
        status = self.tf.TF_NewStatus()
        result = function(*arguments, status)
        code, message = self.tf.TF_GetCode(status), self.tf.TF_Message(status)
        self.tf.TF_DeleteStatus(status)
        if code:
            raise RuntimeError(message.decode())
        return result

    def _ports(self, definition, side):
        types, ports = {}, []
        for name, info in mapping(definition, side).items():
            operation, index = fields(info, 1)[0].split(b":")
            ports.append(Port(self.tf.TF_GraphOperationByName(self.graph, operation), int(index)))
            types[name] = fields(info, 2)[0]
        return types, (Port * len(ports))(*ports)

    def _tensor(self, array, kind):
        size = array.size * STRING_BYTES if kind == STRING else array.nbytes
        shape = (c_int64 * array.ndim)(*array.shape)
        tensor = self.tf.TF_AllocateTensor(kind, shape, array.ndim, size)
        data = self.tf.TF_TensorData(tensor)
        if kind != STRING:
            ctypes.memmove(data, array.ctypes.data, size)
            return tensor
        for place, text in enumerate(array.flat):
            self.tf.TF_StringInit(data + place * STRING_BYTES)
            self.tf.TF_StringCopy(data + place * STRING_BYTES, text, len(text))
        return tensor

    def _array(self, tensor, kind):
        tf, data = self.tf, self.tf.TF_TensorData(tensor) or 0
        shape = [tf.TF_Dim(tensor, axis) for axis in range(tf.TF_NumDims(tensor))]
        array = np.empty(shape, NUMBERS.get(kind, object))
        if kind != STRING:
            ctypes.memmove(array.ctypes.data, data, array.nbytes)
            return array
        array.flat = [
            ctypes.string_at(tf.TF_StringGetDataPointer(at), tf.TF_StringGetSize(at)).decode()
            for at in range(data, data + array.size * STRING_BYTES, STRING_BYTES)
        ]
        return array


def _decoded(value):
    if isinstance(value, list):
        return [_decoded(each) for each in value]
    if isinstance(value, dict):
        return base64.b64decode(value["b64"])
    return value.encode() if isinstance(value, str) else value


if __name__ == "__main__":
    session, bodies = Session(Path(sys.argv[1])), json.load(sys.stdin)
    alone = [session.predict(body) for body in bodies]
    with ThreadPoolExecutor(8) as threads:
        together = list(threads.map(session.predict, bodies * 10))
    assert "tensorflow" not in sys.modules
    json.dump({"alone": alone, "together": together}, sys.stdout, allow_nan=False)
