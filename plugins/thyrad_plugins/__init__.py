"""The models that ship with thyrad, registered like any third party's."""
