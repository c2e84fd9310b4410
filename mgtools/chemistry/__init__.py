"""Elements, systems and compositions: their parsers and their physical descriptors."""
