"""The .map text of a box, for the maps that nodeforge makes up."""

Corner = tuple[int, int, int]


def box_text(low: Corner, high: Corner) -> str:
    """Return the text of a brush. Each side is three points of its plane."""
    left, front, bottom = low
    right, back, top = high
    planes = [
        f"( {left} 0 0 ) ( {left} 1 0 ) ( {left} 0 1 )",
        f"( {right} 0 0 ) ( {right} 0 1 ) ( {right} 1 0 )",
        f"( 0 {front} 0 ) ( 0 {front} 1 ) ( 1 {front} 0 )",
        f"( 0 {back} 0 ) ( 1 {back} 0 ) ( 0 {back} 1 )",
        f"( 0 0 {bottom} ) ( 1 0 {bottom} ) ( 0 1 {bottom} )",
        f"( 0 0 {top} ) ( 0 1 {top} ) ( 1 0 {top} )",
    ]
    sides = [f"{plane} wall 0 0 0 1 1 0 0 0" for plane in planes]
    return "\n".join(["{", *sides, "}"])
