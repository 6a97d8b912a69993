"""The functions and classes that `import rnnadpcm` offers."""
