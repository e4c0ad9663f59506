"""The arguments and results of the memory tools, with the reference server's field names."""

from typing import Annotated

from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict


@with_config(ConfigDict(title="Entity"))
class MemoryEntity(TypedDict):
    name: Annotated[str, Field(description="What identifies the entity")]
    entityType: Annotated[str, Field(description="Its kind, such as person or project")]
    observations: Annotated[list[str], Field(description="Facts about it, one to a string")]


Relation = TypedDict(
    "Relation",
    {
        "from": Annotated[str, Field(description="The name of the source entity")],
        "to": Annotated[str, Field(description="The name of the target entity")],
        "relationType": Annotated[str, Field(description="A verb, such as works_at")],
    },
)


class Addition(TypedDict):
    entityName: str
    contents: Annotated[list[str], Field(description="The facts to add")]


class Added(TypedDict):
    entityName: str
    addedObservations: list[str]


class Deletion(TypedDict):
    entityName: str
    observations: Annotated[list[str], Field(description="The facts to remove, spelled exactly")]


class Entities(TypedDict):
    entities: list[MemoryEntity]


class Relations(TypedDict):
    relations: list[Relation]


class Graph(Entities, Relations):
    pass


class Additions(TypedDict):
    results: list[Added]


class Done(TypedDict):
    success: bool
    message: str
