"""The directories of tags that TIFF, EXIF and DNG are made of, which must move without a change.

tifffile decodes values as it reads them, and writes no EXIF or GPS directory.
"""
