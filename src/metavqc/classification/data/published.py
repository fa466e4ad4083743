"""Addresses, checksums and class names of the published data sets.

The MedMNIST v2 entries (Yang et al. 2023) are those of `medmnist.info`, and a test holds the two
equal. They are kept here because installing that package would bring torch with it.
"""

from typing import NamedTuple


class Download(NamedTuple):
    file: str
    url: str
    md5: str


class Published(NamedTuple):
    downloads: tuple[Download, ...]
    labels: tuple[str, ...]


def _medmnist(name: str, md5: str, *labels: str) -> Published:
    url = f"https://zenodo.org/records/10519652/files/{name}.npz?download=1"
    return Published((Download(f"{name}.npz", url, md5),), labels)


def _mnist_part(file: str, md5: str) -> Download:
    return Download(file, f"https://ossci-datasets.s3.amazonaws.com/mnist/{file}", md5)


# LeCun, Cortes and Burges, from the mirror that torchvision uses.
MNIST = Published(
    (
        _mnist_part("train-images-idx3-ubyte.gz", "f68b3c2dcbeaaa9fbdd348bbdeb94873"),
        _mnist_part("train-labels-idx1-ubyte.gz", "d53e105ee54ea40749a09fcbcd1e9432"),
        _mnist_part("t10k-images-idx3-ubyte.gz", "9fb629c4189551a2d022fa330f9573f3"),
        _mnist_part("t10k-labels-idx1-ubyte.gz", "ec29112dd5afa0611ce80d1b7f02629c"),
    ),
    tuple("0123456789"),
)

_ORGANS = (
    "bladder",
    "femur-left",
    "femur-right",
    "heart",
    "kidney-left",
    "kidney-right",
    "liver",
    "lung-left",
    "lung-right",
    "pancreas",
    "spleen",
)

MEDMNIST = {
    name: _medmnist(name, *facts)
    for name, facts in {
        "bloodmnist": (
            "7053d0359d879ad8a5505303e11de1dc",
            "basophil",
            "eosinophil",
            "erythroblast",
            "immature granulocytes(myelocytes, metamyelocytes and promyelocytes)",
            "lymphocyte",
            "monocyte",
            "neutrophil",
            "platelet",
        ),
        "breastmnist": ("750601b1f35ba3300ea97c75c52ff8f6", "malignant", "normal, benign"),
        "chestmnist": (
            "02c8a6516a18b556561a56cbdd36c4a8",
            "atelectasis",
            "cardiomegaly",
            "effusion",
            "infiltration",
            "mass",
            "nodule",
            "pneumonia",
            "pneumothorax",
            "consolidation",
            "edema",
            "emphysema",
            "fibrosis",
            "pleural",
            "hernia",
        ),
        "dermamnist": (
            "0744692d530f8e62ec473284d019b0c7",
            "actinic keratoses and intraepithelial carcinoma",
            "basal cell carcinoma",
            "benign keratosis-like lesions",
            "dermatofibroma",
            "melanoma",
            "melanocytic nevi",
            "vascular lesions",
        ),
        "octmnist": (
            "c68d92d5b585d8d81f7112f81e2d0842",
            "choroidal neovascularization",
            "diabetic macular edema",
            "drusen",
            "normal",
        ),
        "organamnist": ("68e3f8846a6bd62f0c9bf841c0d9eacc", *_ORGANS),
        "organcmnist": ("b9ceb9546e10131b32923c5bbeaea2b1", *_ORGANS),
        "organsmnist": ("9ab87b696fb54e2a387ebe992d6ed5f1", *_ORGANS),
        "pathmnist": (
            "a8b06965200029087d5bd730944a56c1",
            "adipose",
            "background",
            "debris",
            "lymphocytes",
            "mucus",
            "smooth muscle",
            "normal colon mucosa",
            "cancer-associated stroma",
            "colorectal adenocarcinoma epithelium",
        ),
        "pneumoniamnist": ("28209eda62fecd6e6a2d98b1501bb15f", "normal", "pneumonia"),
        "retinamnist": ("bd4c0672f1bba3e3a89f0e4e876791e4", "0", "1", "2", "3", "4"),
        "tissuemnist": (
            "ebe78ee8b05294063de985d821c1c34b",
            "Collecting Duct, Connecting Tubule",
            "Distal Convoluted Tubule",
            "Glomerular endothelial cells",
            "Interstitial endothelial cells",
            "Leukocytes",
            "Podocytes",
            "Proximal Tubule Segments",
            "Thick Ascending Limb",
        ),
    }.items()
}
