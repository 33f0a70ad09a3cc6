"""Packaging for BeLightRec. BUILD.md gives the reasons for the version bounds."""

from pathlib import Path

from setuptools import find_packages, setup

HAS_TEXT_WHEEL = (
    "platform_system == 'Linux' or (platform_system == 'Darwin' and platform_machine == 'arm64')"
)

setup(
    name="belightrec-tf",
    version="0.1.0",
    description="From a table of interactions and a table of item texts to recommendations",
    long_description=Path("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.11",
    packages=find_packages(include=["belightrec_tf*"]),
    package_data={"belightrec_tf": ["py.typed", "reports/page.html"]},
    install_requires=[
        "absl-py>=1.4",
        "beautifulsoup4>=4.13",
        "filelock>=3.15",
        "huggingface-hub",
        "jinja2>=3.1",
        "keras>=3.10",
        "matplotlib>=3.8",
        "numpy>=2.0,<2.6",
        "openpyxl>=3.1",
        "pandas>=2.2",
        "pooch>=1.8",
        "pyarrow>=15",
        "regex",
        "safetensors",
        "scikit-learn>=1.4",
        "scipy>=1.13",
        "setuptools<82",
        "tensorflow>=2.20",
        "tensorflow-hub>=0.16",
        f"tensorflow-text>=2.20; {HAS_TEXT_WHEEL}",
        "threadpoolctl",
        "tqdm",
    ],
    extras_require={
        "tensorboard": ["tensorboard"],
        "test": [
            "hypothesis",
            "ipykernel",
            "mypy",
            "nbclient",
            "onnxruntime",
            "pytest",
            "ranx",
            "ruff",
            "tensorboard",
            "tokenizers<1",
        ],
    },
    entry_points={"console_scripts": ["belightrec = belightrec_tf.cli.main:main"]},
)
