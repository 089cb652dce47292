"""`sav register`."""

from pathlib import Path

import click

from sav_ros.errors import InputError

_PICTURE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("fixed", type=_PICTURE)
@click.argument("moving", type=_PICTURE)
@click.option(
    "--out",
    "-o",
    type=click.Path(file_okay=False, path_type=Path),
    default="registration",
    help="Folder for homography.txt and overlay.png.",
)
@click.option("--overwrite", is_flag=True, help="Replace those files if they exist.")
def command(fixed: Path, moving: Path, out: Path, overwrite: bool) -> None:
    """Find the homography between two views of a plane.

    It maps pixels of FIXED to pixels of MOVING. Unrelated pictures are an error.
    """
    import numpy as np

    from sav_ros.images import read_images, write_image
    from sav_ros.matching.overlay import overlay
    from sav_ros.matching.planar import register_planar

    matrix_file, overlay_file = out / "homography.txt", out / "overlay.png"
    for path in (matrix_file, overlay_file):
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists; choose another --out, or pass --overwrite")
    # Read apart, because the two need not come from one camera or share a bit depth.
    (first,), (second,) = read_images(fixed), read_images(moving)
    found = register_planar(first, second)
    out.mkdir(parents=True, exist_ok=True)
    np.savetxt(matrix_file, found.homography, "%.12g")
    write_image(overlay_file, overlay(first, second, found))
    click.echo(matrix_file.read_text(), nl=False)
    click.echo(
        f"{found.inliers} inliers, residual {found.residual_px:.2f} px, estimated error "
        f"{found.error_px:.2f} px. Wrote {matrix_file} and {overlay_file}.",
        err=True,
    )
