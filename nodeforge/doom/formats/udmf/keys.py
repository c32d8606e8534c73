"""The keys of the dsda namespace, with their types and defaults.

The other namespaces agree with it on the keys that they share.
"""

Value = bool | int | float | str

# By block, and then by type. The block "" is the top level.
_NAMES: dict[str, dict[type, str]] = {
    "": {str: "namespace", bool: "ee_compat"},
    "linedef": {
        int: """
            arg0 arg1 arg2 arg3 arg4 automapstyle health healthgroup id locknumber sideback
            sidefront special v1 v2
        """,
        bool: """
            anycross blockeverything blockfloaters blockhitscan blocking blocklandmonsters
            blockmonsters blockplayers blockprojectiles blocksight blocksound blockuse
            checkswitchrange clipmidtex damagespecial deathspecial dontdraw dontpegbottom
            dontpegtop firstsideonly impact jumpover mapped midtex3d midtex3dimpassible
            missilecross monsteractivate monstercross monsterpush monsteruse passuse playercross
            playerpush playeruse playeruseback repeatspecial revealed secret translucent
            transparent twosided wrapmidtex drawfullheight noskywalls zoneboundary
        """,
        str: "arg0str comment moreids",
        float: "alpha",
    },
    "sidedef": {
        int: "light light_bottom light_mid light_top offsetx offsety sector",
        str: "comment texturebottom texturemiddle texturetop",
        float: """
            offsetx_bottom offsetx_mid offsetx_top offsety_bottom offsety_mid offsety_top
            scalex_bottom scalex_mid scalex_top scaley_bottom scaley_mid scaley_top xscroll
            xscrollbottom xscrollmid xscrolltop yscroll yscrollbottom yscrollmid yscrolltop
        """,
        bool: """
            clipmidtex lightabsolute lightabsolute_bottom lightabsolute_mid lightabsolute_top
            lightfog nodecals nofakecontrast smoothlighting wrapmidtex
        """,
    },
    "vertex": {
        float: "x y",
    },
    "sector": {
        int: """
            damageamount damageinterval heightceiling heightfloor id leakiness lightceiling
            lightfloor lightlevel scrollceilingmode scrollfloormode special thrustgroup
            thrustlocation
        """,
        str: "colormap comment moreids skyceiling skyfloor textureceiling texturefloor",
        float: """
            frictionfactor gravity movefactor rotationceiling rotationfloor xpanningceiling
            xpanningfloor xscaleceiling xscalefloor xscrollceiling xscrollfloor xthrust
            ypanningceiling ypanningfloor yscaleceiling yscalefloor yscrollceiling yscrollfloor
            ythrust
        """,
        bool: """
            damagehazard damageterraineffect dropactors hidden lightceilingabsolute
            lightfloorabsolute noattack nofallingdamage norespawn silent waterzone
        """,
    },
    "thing": {
        int: "angle arg0 arg1 arg2 arg3 arg4 floatbobphase id special type",
        float: "alpha gravity health height scale scalex scaley x y",
        bool: """
            ambush class1 class2 class3 coop countsecret dm dormant friend invisible single skill1
            skill2 skill3 skill4 skill5 standing strifeally translucent
        """,
        str: "arg0str comment",
    },
}
_SCALES = [f"scale{axis}_{part}" for axis in "xy" for part in ("top", "mid", "bottom")]
_FLAT_SCALES = [f"{axis}scale{part}" for axis in "xy" for part in ("floor", "ceiling")]
_NOT_ZERO: dict[str, dict[str, Value]] = {
    "linedef": {"id": -1, "sidefront": -1, "sideback": -1, "alpha": 1.0},
    "sidedef": {
        **dict.fromkeys(("texturetop", "texturebottom", "texturemiddle"), "-"),
        **dict.fromkeys(_SCALES, 1.0),
    },
    "sector": {
        **dict.fromkeys(("gravity", *_FLAT_SCALES), 1.0),
        "lightlevel": 160,
        "damageinterval": 32,
        "frictionfactor": 0.90625,
        "movefactor": 0.03125,
    },
    "thing": dict.fromkeys(("alpha", "gravity", "health"), 1.0),
}


def _defaults() -> dict[tuple[str, str], Value]:
    """Give every key its default, which is zero, false or "" unless _NOT_ZERO has another."""
    defaults = {}
    for block, keys_by_type in _NAMES.items():
        exceptions = _NOT_ZERO.get(block, {})
        for value_type, keys in keys_by_type.items():
            for key in keys.split():
                defaults[block, key] = exceptions.get(key, value_type())
    return defaults


DSDA_KEYS = _defaults()
"""Each key's default, by block and key. The default's type is the key's."""

# Eternity reads these too, in a map of any namespace that sets ee_compat.
_ETERNITY_NAMES = {
    "linedef": """
        lowerportal monstershoot polycross portal renderstyle tranmap upperportal
    """,
    "sidedef": """
        skew_bottom_type skew_middle_type skew_top_type
    """,
    "sector": """
        alphaceiling alphafloor attachceiling attachfloor ceilingid ceilingterrain colormapbottom
        colormapmid colormaptop damage_endgodmode damage_exitlevel damagetype floorid floorterrain
        friction lightseqalt lightsequence phasedlight portal_ceil_attached portal_ceil_blocksound
        portal_ceil_disabled portal_ceil_nopass portal_ceil_norender portal_ceil_overlaytype
        portal_ceil_useglobaltex portal_floor_attached portal_floor_blocksound
        portal_floor_disabled portal_floor_nopass portal_floor_norender portal_floor_overlaytype
        portal_floor_useglobaltex portalceiling portalfloor scroll_ceil_type scroll_ceil_x
        scroll_ceil_y scroll_floor_type scroll_floor_x scroll_floor_y secret soundsequence
    """,
}

ETERNITY_KEYS = {(block, key) for block, keys in _ETERNITY_NAMES.items() for key in keys.split()}
