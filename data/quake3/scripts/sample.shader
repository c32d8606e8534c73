// The shaders that the sample map and the tests use. A real game brings its own.

textures/common/caulk
{
    surfaceparm nodraw
}

textures/common/clip
{
    surfaceparm nodraw
    surfaceparm nonsolid
    surfaceparm playerclip
}

textures/common/origin
{
    surfaceparm nodraw
    surfaceparm nonsolid
    surfaceparm origin
}

textures/common/hint
{
    surfaceparm nodraw
    surfaceparm nonsolid
    surfaceparm structural
    surfaceparm trans
    surfaceparm hint
}

textures/common/skip
{
    surfaceparm nodraw
    surfaceparm nonsolid
    surfaceparm trans
    surfaceparm skip
}

textures/common/areaportal
{
    surfaceparm nodraw
    surfaceparm structural
    surfaceparm areaportal
}

textures/common/antiportal
{
    surfaceparm nodraw
    surfaceparm nonsolid
    surfaceparm structural
    surfaceparm trans
    surfaceparm antiportal
}

textures/sample/wall
{
    {
        map $lightmap
    }
}

textures/sample/glass
{
    surfaceparm trans
    {
        map $whiteimage
        blendFunc filter
    }
}

textures/sample/water
{
    surfaceparm water
    {
        map $whiteimage
        blendFunc filter
    }
}

textures/sample/mist
{
    surfaceparm fog
    surfaceparm trans
    fogparms ( 0.4 0.5 0.6 ) 256
}
