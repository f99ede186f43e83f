"""Writing files: a GIF's pictures, and replacing a file through a symbolic link."""

import numpy as np
import pytest
from PIL import Image

from genesis_sensors.vis.files import replacing
from genesis_sensors.vis.movies import write_movie


@pytest.mark.parametrize("fps", [29.97, 1 / 0.07])
def test_a_gif_keeps_every_picture_at_a_rate_that_is_not_a_whole_number(tmp_path, fps):
    greys = [0, 128, 255] * 20  # few enough for the palette to hold them exactly
    write_movie(tmp_path / "a.gif", [np.full((2, 2, 3), grey, np.uint8) for grey in greys], fps)
    with Image.open(tmp_path / "a.gif") as gif:
        shown = []
        for index in range(gif.n_frames):
            gif.seek(index)
            shown.append(gif.convert("RGB").getpixel((0, 0))[0])
    assert shown == greys


def test_a_linked_file_is_drafted_beside_its_target_which_may_be_on_another_disk(tmp_path):
    target, link = tmp_path.resolve() / "disk" / "stored", tmp_path / "run.npz"
    target.parent.mkdir()
    link.symlink_to(target)
    with replacing(link) as draft:
        assert (draft.parent, draft.suffix) == (target.parent, ".npz")
        draft.write_text("new")
    assert link.is_symlink() and target.read_text() == "new"
