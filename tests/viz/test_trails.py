import numpy as np

from zoo import Frame, Tracks
from zoo.viz.trails import Trails

SKY, GRASS = (90, 150, 230), (70, 110, 50)


def box_colour(identity):
    tracks = Tracks(np.array([identity]), np.array([[10, 30, 20, 20.0]]))
    image = Trails().draw(Frame(0, 0, np.zeros((64, 64, 3), np.uint8)), tracks.rows(1))
    return tuple(image[40, 10].tolist())


def test_the_first_tracks_differ_from_sky_ground_and_each_other():
    colours = [box_colour(identity) for identity in range(1, 10)]
    assert len(set(colours)) == len(colours)
    assert np.linalg.norm(np.array(colours)[:, None] - [SKY, GRASS], axis=2).min() > 120
