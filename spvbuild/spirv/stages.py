"""Shader stages by their file extension."""

# Extension -> SPIR-V execution models.
STAGES = {
    "vert": ("Vertex",),
    "tesc": ("TessellationControl",),
    "tese": ("TessellationEvaluation",),
    "geom": ("Geometry",),
    "frag": ("Fragment",),
    "comp": ("GLCompute",),
    "task": ("TaskEXT", "TaskNV"),
    "mesh": ("MeshEXT", "MeshNV"),
    "rgen": ("RayGenerationKHR",),
    "rint": ("IntersectionKHR",),
    "rahit": ("AnyHitKHR",),
    "rchit": ("ClosestHitKHR",),
    "rmiss": ("MissKHR",),
    "rcall": ("CallableKHR",),
}
STAGE_OF_MODEL = {model: stage for stage, models in STAGES.items() for model in models}
