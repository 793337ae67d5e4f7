from glob import glob

from setuptools import find_packages, setup

NODES = ("actor_node", "replay_node", "trainer_node", "policy_node", "recorder_node", "sim_node")

setup(
    name="rl_robot",
    version="0.2.0",
    description="Teach a robot arm ball-in-cup.",
    license="Apache-2.0",
    python_requires=">=3.11",
    packages=find_packages(include=["rl_robot", "rl_robot.*"]),
    package_data={"rl_robot.robots": ["arms/*"], "rl_robot.reports": ["templates/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/rl_robot"]),
        ("share/rl_robot", ["package.xml"]),
        ("share/rl_robot/launch", glob("launch/*.launch.py")),
        ("share/rl_robot/config", glob("config/*.yaml")),
        ("share/rl_robot/config/controllers", glob("config/controllers/*.yaml")),
    ],
    # rclpy comes with ROS 2, so it is named in package.xml alone.
    install_requires=[
        "apsw",
        "cma>=4",
        "gymnasium>=1.0",
        "jinja2>=3",
        "matplotlib>=3.8",
        "numba>=0.61",
        "numpy>=1.26",
        "packaging>=21",
        "pillow>=10",
        "platformdirs>=4",
        "pybullet>=3.2.5",
        "pycollada>=0.8",
        "pydantic>=2.7",
        "PyYAML>=6",
        "rich>=13",
        "rosbags>=0.11,<0.12",
        "safetensors>=0.4",
        "scipy>=1.11",
        "tensorboard>=2.18",
        "threadpoolctl>=3",
        "torch>=2.4",
        "trimesh>=4.6",
    ],
    extras_require={
        "dm-control": ["shimmy[dm-control]>=2"],
        "ray": ["ray>=2.40"],
        "onnx": ["onnx>=1.16"],
        "test": [
            "hypothesis",
            "mcap",
            "mujoco",
            "mypy",
            "onnx",
            "onnxruntime",
            "pytest",
            "pytest-xdist",
            "ray",
            "ruff",
            "types-PyYAML",
        ],
        "benchmark": ["sb3-contrib", "sbx-rl", "shimmy[dm-control]", "stable-baselines3"],
    },
    entry_points={
        "console_scripts": [
            "rl-robot = rl_robot.cli.main:main",
            *(f"{node} = rl_robot.ros.{node}:main" for node in NODES),
        ]
    },
)
