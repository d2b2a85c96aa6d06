import pickle
from dataclasses import field, replace

from auditor.model.values import frozen


@frozen
class Pet:
    name: str
    token: str = field(default="", repr=False, compare=False)


@frozen
class Dog(Pet):
    pass


def test_values_of_one_class_are_equal_by_their_compared_fields():
    assert len({Pet("a", "x"), Pet("a", "y"), Pet("b"), Dog("a")}) == 3
    assert Pet("a") != "a"


def test_a_value_survives_replacing_and_pickling():
    assert pickle.loads(pickle.dumps(replace(Dog("a"), name="b"))) == Dog("b")


def test_a_hidden_field_is_not_shown():
    assert repr(Dog("a", "secret")) == "Dog(name='a')"
