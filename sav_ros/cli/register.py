"""`sav register`."""

from pathlib import Path

import click

from sav_ros.cli._options import FILE, NEW_FOLDER, OVERWRITE
from sav_ros.recordings.files import Output


@click.command()
@click.argument("fixed", type=FILE)
@click.argument("moving", type=FILE)
@click.option(
    "--output",
    "-o",
    type=NEW_FOLDER,
    default="registration",
    help="Folder for homography.txt and overlay.png.",
)
@OVERWRITE
def command(fixed: Path, moving: Path, output: Path, overwrite: bool) -> None:
    """Find the homography between two views of a plane.

    It maps pixels of FIXED to pixels of MOVING. Unrelated pictures are an error.
    """
    import numpy as np

    from sav_ros.images import read_images, write_image
    from sav_ros.matching.planar import register_planar
    from sav_ros.matching.planar.overlay import overlay

    matrix_file, overlay_file = output / "homography.txt", output / "overlay.png"
    with Output(matrix_file, overlay_file, inputs=(fixed, moving), overwrite=overwrite) as files:
        # Read apart, because the two need not come from one camera or share a bit depth.
        (first,), (second,) = read_images(fixed), read_images(moving)
        found = register_planar(first, second)
        np.savetxt(files.draft(matrix_file), found.homography, "%.12g")
        write_image(files.draft(overlay_file), overlay(first, second, found))
    click.echo(matrix_file.read_text(), nl=False)
    click.echo(
        f"{found.inliers} inliers, residual {found.residual_px:.2f} px, estimated error "
        f"{found.error_px:.2f} px. Wrote {matrix_file} and {overlay_file}.",
        err=True,
    )
