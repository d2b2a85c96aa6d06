"""The evidence on what a Dockerfile or compose file is for. Readers find it, and `weighing.py` judges it."""

from enum import Enum

from auditor.model.facts import Fact


class Sign(Enum):
    """Each value is a clause that follows "because"."""

    # For production.
    RELEASED = "a release script or a platform's settings build it"
    NAMED_BY_A_RELEASE = "a pipeline or script for releasing names it"
    HOLDS_THE_CODE = "it packages the project's code"
    STARTS_A_PROGRAM = "it starts a program"
    ASSEMBLES = "it assembles an image from what earlier stages build"
    RUNS_THE_RELEASE = "it runs the project's released image"
    IN_OPERATOR_DOCS = "the project's pages give it for installing or deploying"
    RUNS_AS_A_SERVER = "it is set up to stay running on a server"
    GETS_CERTIFICATES = "it gets certificates for a public name"
    IN_DEPLOYMENT_FOLDER = "it lies in a folder for deployment"
    # Against.
    DISCLAIMER = "its opening comment says that it is not for production"
    CALLED_A_SAMPLE = "its opening comment calls it a sample"
    INSTALLS_TEST_TOOLS = "it installs the tools for development or tests"
    STARTS_A_SHELL = "it starts only a shell"
    OPENS_A_DATABASE = "it opens a database's port, as developers do"
    DEVELOPMENT_MODE = "it runs in a development or test mode"
    MOUNTS_THE_CHECKOUT = "it runs the code from the checkout, and not from an image"
    ONLY_BACKING_SERVICES = "it starts the services that the code needs, and not that code"
    STAND_INS = "it starts stand-ins for real services"
    AMONG_TOOLS = "it lies among the project's tools"
    IN_DEVELOPER_DOCS = "the project's pages mention it only for development or tests"
    BUILT_AS_DEV_IMAGE = "scripts build it only under a name for development or tests"
    TOOL_IMAGE = "it is a tool by its name or folder, holds none of the code and serves nothing"


class ScopeSign(Fact, frozen=True):
    path: str
    sign: Sign


class Way(Enum):
    """How a repository reaches its users."""

    BUILDPACK = "a buildpack or another tool that takes the source, which many projects offer as well as an image"
    CLUSTER = "a chart or Kubernetes manifests"
    IMAGE = "an image, from a Dockerfile that may not be known"
    PACKAGE = "a published package"


class Ships(Fact, frozen=True):
    way: Way
    path: str
    """The file that shows it."""
