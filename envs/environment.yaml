# Everything that attnlaws needs, with the CPU build of torch:
#   conda env create --file envs/environment.yaml && conda activate attnlaws
#   pip install --no-deps .
name: attnlaws
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pytorch-cpu>=2.10,<2.14
  - numpy>=2.0
  - scipy>=1.15
  - netcdf4>=1.7
  - h5py>=3.11
  - xarray>=2025.1
  - matplotlib-base>=3.9
  - pillow>=10
  - platformdirs>=4
  - pydantic>=2.10
  - pyyaml>=6.0
  - beautifulsoup4>=4.13
  - pandas>=2.2
  - pyarrow>=15
  - pygments>=2.18
  - click>=8.2
  - tqdm>=4.66
  - jinja2>=3.1
  - openpyxl>=3.1
  - pip
  - pip: # conda-forge lacks these, or recent versions of them.
      - clevercsv>=0.8
      - huggingface-hub>=1.0
      - ml-dtypes>=0.5
      - safetensors>=0.5
      - tensorboard>=2.18
      - mlflow==3.18.2
      - snakemake==9.27.2
      - snakemake-executor-plugin-slurm==2.8.0
