"""What a person has said about a review's boxes, as teaching takes it."""

from zoo.review.project import Project
from zoo.review.teaching.annotations import Annotations
from zoo.structures.rows import join


def annotations(project: Project) -> Annotations:
    """A deleted track's boxes are unchecked, unless it was deleted as not an object."""
    with project.lock:
        contents, checked, unchecked = project.contents, project.table(True), project.table(False)
    deleted, rejected = (
        contents.table(project.clip.times, one).rows for one in (contents.deleted, contents.rejected)
    )
    return Annotations(
        checked.names, checked.rows, join([unchecked.rows, deleted]), rejected, sorted(contents.complete)
    )
