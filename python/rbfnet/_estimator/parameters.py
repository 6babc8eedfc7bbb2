"""Constructors written from a class's annotations."""

import dataclasses
import inspect
from typing import TypeVar, dataclass_transform

Class = TypeVar("Class", bound=type)


@dataclass_transform(eq_default=False)
def with_parameters(cls: Class) -> Class:
    """Give `cls` the constructor that a dataclass would have, without making it one.

    Dask and others hash and rebuild a dataclass from its fields alone, which would leave out the fit.
    """
    annotations = inspect.get_annotations(cls)
    defaults = {name: value for name, value in vars(cls).items() if name in annotations}
    bases = (cls._parameters,) if hasattr(cls, "_parameters") else ()
    namespace = {"__annotations__": annotations, "__module__": cls.__module__, **defaults}
    parameters: type = dataclasses.dataclass(type(cls.__name__, bases, namespace), eq=False, repr=False)
    cls._parameters, cls.__init__ = parameters, vars(parameters)["__init__"]  # type: ignore[attr-defined, misc]
    return cls
