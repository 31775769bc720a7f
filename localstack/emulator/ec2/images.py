"""The images that EKS publishes, and custom ones that boot like them."""

import hashlib
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cache

from emulator.core.account import Region, Store
from emulator.core.base import AwsError, Json, ec2_id
from emulator.core.calendar import CALENDAR
from emulator.core.dispatch import Call, handles
from emulator.ec2.resources import missing, tags_field

AMAZON = "602401143452"
AMI_TYPES = (
    *(f"AL2023_x86_64_{kind}" for kind in ("STANDARD", "NVIDIA", "NEURON")),
    *(f"AL2023_ARM_64_{kind}" for kind in ("STANDARD", "NVIDIA")),
    *(
        f"BOTTLEROCKET_{architecture}{kind}"
        for architecture in ("x86_64", "ARM_64")
        for kind in ("", "_NVIDIA", "_FIPS", "_NVIDIA_FIPS")
    ),
    *(f"WINDOWS_{kind}_{year}_x86_64" for kind in ("CORE", "FULL") for year in (2019, 2022, 2025)),
)


@dataclass(frozen=True)
class Image:
    id: str
    ami_type: str
    # A custom image with no version has whichever kubelet its cluster needs.
    version: str | None
    build: int
    custom: bool = False

    @property
    def family(self) -> str:
        return self.ami_type.partition("_")[0]

    @property
    def architecture(self) -> str:
        return "arm64" if "ARM_64" in self.ami_type else "x86_64"

    @property
    def built_on(self) -> date:
        return date(2026, 11, 2) + timedelta(weeks=self.build)

    @property
    def root_device(self) -> str:
        return "/dev/sda1" if self.family == "WINDOWS" else "/dev/xvda"

    @property
    def release(self) -> str:
        """What EKS calls the release version."""
        if self.family == "BOTTLEROCKET":
            return f"1.{60 + self.build}.0-{_digest(str(self.build))[:8]}"
        if self.family == "WINDOWS":
            return f"{self.version}-{self.built_on:%Y.%m.%d}"
        return f"{self.version}.{self.build}-{self.built_on:%Y%m%d}"

    @property
    def name(self) -> str:
        if self.custom:
            return f"custom-{self.id}"
        if self.family == "BOTTLEROCKET":
            machine = "aarch64" if self.architecture == "arm64" else "x86_64"
            return f"bottlerocket-{self._variant}-{machine}-v{self.release}"
        if self.family == "WINDOWS":
            return f"{self._variant}-{self.built_on:%Y.%m.%d}"
        kind = f"{self.architecture}-{self._variant}"
        return f"amazon-eks-node-al2023-{kind}-{self.version}-v{self.built_on:%Y%m%d}"

    @property
    def _variant(self) -> str:
        words = self.ami_type.lower().split("_")
        if self.family == "BOTTLEROCKET":
            return "-".join(["aws-k8s", str(self.version), *words[3:]])
        if self.family == "WINDOWS":
            edition = f"Windows_Server-{words[2]}-English-{words[1].title()}"
            return f"{edition}-EKS_Optimized-{self.version}"
        return words[-1]

    def parameters(self, recommended: bool) -> dict[str, str]:
        """The public SSM parameters that point at this image, below /aws/service/."""
        if self.family == "WINDOWS":
            return {f"ami-windows-latest/{self._variant}/image_id": self.id} if recommended else {}
        if self.family == "BOTTLEROCKET":
            folder = f"bottlerocket/{self._variant}/{self.architecture}"
            labels = [self.release, self.release.partition("-")[0], *["latest"] * recommended]
            leaves = {"image_id": self.id, "image_version": self.release}
        else:
            kind = f"{self.architecture}/{self._variant}"
            folder = f"eks/optimized-ami/{self.version}/amazon-linux-2023/{kind}"
            labels = [self.name, *["recommended"] * recommended]
            leaves = {"image_id": self.id, "image_name": self.name, "release_version": self.release}
        return {f"{folder}/{at}/{leaf}": value for at in labels for leaf, value in leaves.items()}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


@cache
def _published(region: str, commercial: bool, newest_build: int) -> dict[str, Image]:
    images = [
        Image(f"ami-0{_digest(f'{region} {kind} {version} {build}')[:16]}", kind, version, build)
        for kind in AMI_TYPES
        if commercial or not kind.startswith("WINDOWS")
        for version in CALENDAR
        for build in range(1, newest_build + 1)
    ]
    return {image.id: image for image in images}


class Images(Store):
    def __init__(self, region: Region) -> None:
        super().__init__(region)
        self.custom: dict[str, Image] = {}
        self._parameters: tuple[int, dict[str, str]] = (0, {})

    @property
    def newest_build(self) -> int:
        # There is always an older release, for a test to pin.
        return 2 + self.region.account.published.get("ami", 0)

    @property
    def published(self) -> dict[str, Image]:
        return _published(self.region.name, self.region.partition == "aws", self.newest_build)

    def parameters(self) -> dict[str, str]:
        if self._parameters[0] != self.newest_build:
            values = {
                f"/aws/service/{name}": value
                for image in self.published.values()
                for name, value in image.parameters(image.build == self.newest_build).items()
            }
            self._parameters = (self.newest_build, values)
        return self._parameters[1]

    def get(self, image_id: str) -> Image:
        if image_id.startswith("resolve:ssm:"):
            image_id = self.parameters().get(image_id.removeprefix("resolve:ssm:"), image_id)
        image = self.custom.get(image_id) or self.published.get(image_id)
        if not image:
            raise missing("ami", image_id)
        return image

    def stock(self, ami_type: str, version: str, release: str | None) -> Image | None:
        """The published image of that release, or else the recommended one."""
        for image in self.published.values():
            fits = (image.ami_type, image.version) == (ami_type, version)
            if fits and (image.release == release if release else image.build == self.newest_build):
                return image
        return None

    def add_custom(self, image_id: str | None, ami_type: str, version: str | None) -> Image:
        if ami_type not in AMI_TYPES:
            raise AwsError("InvalidParameterValue", f"amiType must be one of {AMI_TYPES}")
        image = Image(image_id or ec2_id("ami"), ami_type, version, 1, custom=True)
        self.custom[image.id] = image
        return image


@handles("ec2", "CopyImage")
def copy_image(call: Call) -> Json:
    source_region = call.region.account.region(call.params["SourceRegion"])
    source = source_region.store(Images).get(call.params["SourceImageId"])
    image = replace(source, id=ec2_id("ami"), custom=True)
    call.region.store(Images).custom[image.id] = image
    return {"ImageId": image.id}


@handles("ec2", "DescribeImages")
def describe_images(call: Call) -> Json:
    region, images = call.region, call.region.store(Images)
    owners = set(call.params.get("Owners", []))
    image_ids = call.params.get("ImageIds") or images.published | images.custom
    return {
        "Images": [
            _describe(region, image)
            for image in map(images.get, image_ids)
            if not owners
            or owners & ({"self", region.account.id} if image.custom else {"amazon", AMAZON})
        ]
    }


def _describe(region: Region, image: Image) -> Json:
    sizes = {"BOTTLEROCKET": {"/dev/xvda": 2, "/dev/xvdb": 20}, "WINDOWS": {"/dev/sda1": 50}}
    return {
        "ImageId": image.id,
        "Name": image.name,
        "Architecture": image.architecture,
        "CreationDate": f"{image.built_on}T00:00:00.000Z",
        "State": "available",
        "ImageType": "machine",
        "Public": not image.custom,
        "OwnerId": region.account.id if image.custom else AMAZON,
        "RootDeviceType": "ebs",
        "RootDeviceName": image.root_device,
        "VirtualizationType": "hvm",
        "BlockDeviceMappings": [
            {
                "DeviceName": device,
                "Ebs": {"VolumeSize": size, "VolumeType": "gp3", "DeleteOnTermination": True},
            }
            for device, size in sizes.get(image.family, {image.root_device: 20}).items()
        ],
        **({"Platform": "windows"} if image.family == "WINDOWS" else {}),
        **tags_field(region, image.id),
    }
